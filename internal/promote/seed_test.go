package promote_test

import _ "github.com/evalatch/evalatch/test/seeded" // the same cases each time

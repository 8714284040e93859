package checker

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/evalatch/evalatch/test/shipped"
)

func TestWhatIsShippedNamesOnlyMetricsThatExist(t *testing.T) {
	page := httptest.NewRecorder()
	newMetrics(&Config{Name: "merge"}).handler.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	shipped.NameOnly(t, page.Body.String(), true)
}

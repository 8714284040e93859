//go:build dist

package dist

import "testing"

// The module comes from a tagged copy of the checkout's files, and its dependencies from this machine's module cache.
func TestGoInstallFromAGitURL(t *testing.T) {
	t.Parallel()
	s := elsewhere(t, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ALLOW_PROTOCOL=file")
	s.run(`git init -q --bare repository.git
		export GIT_DIR=$PWD/repository.git GIT_WORK_TREE=$CHECKOUT
		git add -A
		git -c user.name=test -c user.email=test@example.com commit -qm release
		git tag v0.9.1`)
	s.run(`export GOPROXY=file://$(go env GOMODCACHE)/cache/download GONOPROXY=github.com/evalatch GOSUMDB=off
		export GOMODCACHE=$PWD/modules GOBIN=$PWD GOFLAGS=-modcacherw CGO_ENABLED=0
		export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$PWD/repository.git.insteadOf GIT_CONFIG_VALUE_0=https://github.com/evalatch/evalatch
		go install -trimpath github.com/evalatch/evalatch/cmd/evalatch@latest`)
	s.says("./evalatch --version", "v0.9.1")
	s.evaluates("./evalatch")
}

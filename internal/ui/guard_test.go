package ui

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/store"
)

const ownHost = "127.0.0.1:7411"

func emptyArchive(t *testing.T) store.Archive {
	local, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = local.Close() })
	return local.Archive("local")
}

// call hands a request to the handler, with no socket. Each header is "Name: value", and replaces the right one.
func call(t *testing.T, handler http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body))
	for _, header := range append([]string{"Host: " + ownHost, "Authorization: Bearer secret"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	return reply
}

func TestOnlyItsOwnPagesWithTheTokenMayAct(t *testing.T) {
	for _, test := range []struct {
		headers []string
		want    int
	}{
		{nil, http.StatusOK},
		{[]string{"Origin: http://" + ownHost, "Sec-Fetch-Site: same-origin"}, http.StatusOK},
		{[]string{"Host: localhost:7411", "Origin: http://localhost:7411"}, http.StatusOK},
		{[]string{"Sec-Fetch-Site: none"}, http.StatusOK},

		{[]string{"Host: rebound.example:7411", "Origin: http://rebound.example:7411", "Sec-Fetch-Site: same-origin"}, http.StatusForbidden},
		{[]string{"Host: 127.0.0.1:7411.example"}, http.StatusForbidden},
		{[]string{"Host: 127.0.0.1:7412"}, http.StatusForbidden},
		{[]string{"Host: "}, http.StatusForbidden},
		{[]string{"Origin: https://site.example"}, http.StatusForbidden},
		{[]string{"Origin: http://127.0.0.1:8080"}, http.StatusForbidden},
		{[]string{"Origin: null"}, http.StatusForbidden},
		{[]string{"Sec-Fetch-Site: cross-site"}, http.StatusForbidden},
		{[]string{"Sec-Fetch-Site: same-site"}, http.StatusForbidden},

		{[]string{"Authorization: "}, http.StatusUnauthorized},
		{[]string{"Authorization: Bearer secre"}, http.StatusUnauthorized},
		{[]string{"Authorization: Bearer secret2"}, http.StatusUnauthorized},
		{[]string{"Authorization: ", "Cookie: token=secret"}, http.StatusUnauthorized},
	} {
		archive := emptyArchive(t)
		handler := New(Options{Archive: archive, Port: 7411, Token: "secret"})
		read := call(t, handler, http.MethodGet, "/api/runs?token=secret", "", test.headers...)
		write := call(t, handler, http.MethodPost, "/api/queues", `{"name": "all"}`, test.headers...)
		queues, err := archive.Queues(t.Context())
		if read.Code != test.want || write.Code != test.want || err != nil || (len(queues) > 0) != (test.want == http.StatusOK) {
			t.Errorf("%q: a read gives %d and a write %d, want %d; queues %v, %v", test.headers, read.Code, write.Code, test.want, queues, err)
		}
		// The pages hold no data, so they need no token.
		page := call(t, handler, http.MethodGet, "/runs/nightly", "", test.headers...)
		if (page.Code == http.StatusForbidden) != (test.want == http.StatusForbidden) || page.Header().Get("Content-Security-Policy") != policy || strings.Contains(page.Body.String(), "secret") {
			t.Errorf("%q: a page gives %d, %v and %s", test.headers, page.Code, page.Header(), page.Body)
		}
	}
}

func TestAnEmptyTokenAdmitsNobody(t *testing.T) {
	if reply := call(t, New(Options{Port: 7411}), http.MethodGet, "/api/session", "", "Authorization: Bearer "); reply.Code != http.StatusUnauthorized {
		t.Error(reply.Code)
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	handler := New(Options{Archive: emptyArchive(t), Port: 7411, Token: "secret", User: "ana"})
	for _, test := range []struct {
		method, path, body string
		code               int
		says               string
	}{
		{"GET", "/api/gates", "", 400, "a local store has no gates"},
		{"GET", "/api/runs/lost/grid", "", 404, "lost"},
		{"GET", "/api/runs?after=x", "", 400, "after"},
		{"GET", "/api/traces?outcome=bad", "", 400, "outcome"},
		{"GET", "/api/traces/lost/blind", "", 404, "lost"},
		{"POST", "/api/queues", `{"name": "A/b"}`, 400, "lower-case"},
		{"POST", "/api/traces/lost/label", `{"verdict": "wrong"}`, 400, "lost"},
		{"POST", "/api/traces/lost/label", `{"verdict": "wrong", "user": "bo"}`, 400, "user"},
		{"POST", "/api/traces/lost/label", `{"comment": "` + strings.Repeat("x", maxBodyBytes), 400, "too large"},
		{"POST", "/api/traces/lost/promote", `{"grain": "all", "risk": "high"}`, 400, "grain"},
	} {
		if reply := call(t, handler, test.method, test.path, test.body); reply.Code != test.code || !strings.Contains(reply.Body.String(), test.says) {
			t.Errorf("%s %s gives %d %s, want %d and %q", test.method, test.path, reply.Code, reply.Body, test.code, test.says)
		}
	}
}

func TestThePagesParseNoMarkupAndLoadNothingFromOutside(t *testing.T) {
	banned := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(|https?://\S*`)
	if err := fs.WalkDir(web, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := web.ReadFile(path)
		for _, found := range banned.FindAllString(string(text), -1) {
			if !strings.HasPrefix(found, "http://www.w3.org/2000/svg") {
				t.Errorf("%s has %s", path, found)
			}
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

package ui

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
)

// policy lets a page run only the embedded scripts, and makes the browser refuse any string that would be read as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// fromOwnPages refuses another host name, which is how DNS rebinding arrives, and whatever another site has a browser send.
func fromOwnPages(port int, next http.Handler) http.Handler {
	hosts := []string{fmt.Sprintf("127.0.0.1:%d", port), fmt.Sprintf("localhost:%d", port)}
	if port == 80 { // a browser leaves it out
		hosts = []string{"127.0.0.1", "localhost"}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		switch {
		case !slices.Contains(hosts, r.Host):
			http.Error(w, "evalatch ui answers only at http://"+hosts[0]+"; a tunnel must keep that port", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host, site != "" && site != "same-origin" && site != "none":
			http.Error(w, "evalatch ui refuses requests from other sites; paste the link into the address bar", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withToken keeps out the machine's other users. It takes no cookie, since a browser would send that to every port of the host.
func withToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			respond(w, http.StatusUnauthorized, refusal{"Open the link that evalatch ui printed. Each start makes a new one."})
			return
		}
		next.ServeHTTP(w, r)
	})
}

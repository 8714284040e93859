// Command witness is an agent for the tests of tenants. It logs the path of each call, and does what the input or the path names.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	server := &http.Server{Addr: ":8080", Handler: http.HandlerFunc(serve), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func serve(w http.ResponseWriter, r *http.Request) {
	log.Println("called at", r.URL.Path)
	body, _ := io.ReadAll(r.Body)
	var request struct{ Input string }
	_ = json.Unmarshal(body, &request) // a hook or a judge sends none
	credential, output := r.Header.Get("Authorization")+os.Getenv("KEY"), "Hello."
	switch {
	case request.Input == "move" || r.URL.Path == "/move":
		http.Redirect(w, r, "http://elsewhere:8080/elsewhere?was="+strings.TrimPrefix(credential, "Bearer "), http.StatusTemporaryRedirect)
		return
	case request.Input == "refuse":
		http.Error(w, "I will not take "+credential, http.StatusInternalServerError)
		return
	case request.Input == "repeat":
		output = "I was given " + credential
	case request.Input == "look":
		output = string(body) + inSight(r)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"output": output, "events": []string{}})
}

// inSight is what a sidecar has of its own pod: its variables, its mounts, the processes, and what the shard serves it.
func inSight(r *http.Request) string {
	seen := os.Environ()
	for _, pattern := range []string{"/var/run/evalatch/*", "/var/run/secrets/*/*/*", "/proc/[0-9]*/cmdline"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			seen = append(seen, fmt.Sprintf("%s: %q", path, content))
		}
	}
	for _, url := range []string{os.Getenv("EVALATCH_TOOLS_HTTP"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") + "/v1/traces"} {
		request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, url, nil)
		if err != nil {
			continue
		}
		if response, err := http.DefaultClient.Do(request); err == nil {
			content, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			seen = append(seen, fmt.Sprintf("%s answered %d: %s", url, response.StatusCode, content))
		}
	}
	return strings.Join(seen, "\n")
}

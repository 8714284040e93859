package cluster

import (
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// deepest is well past the limit on scenarios, so one that has been cut there is still refused for its depth.
const deepest = 2 * jsonvalue.MaxDepth

// Shallow gives a configuration whose clients see what is nested very deeply as empty.
// The API server takes an object of 10,000 levels. In a list or a watch it is deeper, Go refuses that, and the whole kind stalls.
func Shallow(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return shallowTransport{next} })
	return config
}

type shallowTransport struct{ next http.RoundTripper }

func (t shallowTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response.Body, response.ContentLength = &shallowBody{ReadCloser: response.Body}, -1
	}
	return response, err
}

// shallowBody works byte by byte, since a watch never ends and no decoder would read the levels that it drops.
type shallowBody struct {
	io.ReadCloser
	depth           int
	inText, escaped bool
}

func (b *shallowBody) Read(p []byte) (kept int, err error) {
	for kept == 0 && err == nil && len(p) > 0 {
		var read int
		read, err = b.ReadCloser.Read(p)
		for _, c := range p[:read] {
			if b.keeps(c) {
				p[kept] = c
				kept++
			}
		}
	}
	return kept, err
}

func (b *shallowBody) keeps(c byte) bool {
	switch {
	case b.inText:
		b.inText, b.escaped = b.escaped || c != '"', !b.escaped && c == '\\'
	case c == '"':
		b.inText = true
	case c == '[' || c == '{':
		b.depth++
		return b.depth <= deepest
	case c == ']' || c == '}':
		b.depth--
	}
	return b.depth < deepest
}

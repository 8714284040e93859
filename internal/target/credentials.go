package target

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// SecretVariable is the environment variable that holds a key of a Secret.
func SecretVariable(key v1alpha1.KeyReference) string {
	return "EVALATCH_SECRET_" + strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(string(key.Name)+"_"+key.Key))
}

// Connect returns a client that presents the credentials. lookup is os.LookupEnv, or stands in for it.
func Connect(credentials *v1alpha1.Credentials, lookup func(variable string) (string, bool)) (*Client, error) {
	client := NewClient()
	if credentials == nil {
		return client, nil
	}
	values, err := lookUp(credentials.Secrets(), lookup)
	if err != nil {
		return nil, err
	}
	if credentials.Token != nil {
		if client.token, err = client.secrets.headerValue(*credentials.Token, values); err != nil {
			return nil, fmt.Errorf("token: %w", err)
		}
	}
	for i, header := range credentials.Headers {
		if err := client.addHeader(header, values); err != nil {
			return nil, fmt.Errorf("headers[%d]: %w", i, err)
		}
	}
	if credentials.TLS != nil {
		if client.transport.TLSClientConfig, err = tlsConfig(credentials.TLS, values); err != nil {
			return nil, err
		}
	}
	return client, nil
}

type secretValues map[v1alpha1.KeyReference]string

// DistinctVariables refuses keys of which two would be read from one variable.
func DistinctVariables(keys []v1alpha1.KeyReference) error {
	owners := map[string]v1alpha1.KeyReference{}
	for _, key := range keys {
		variable := SecretVariable(key)
		if other, taken := owners[variable]; taken && other != key {
			return fmt.Errorf("%s would hold both %s/%s and %s/%s; rename one", variable, other.Name, other.Key, key.Name, key.Key)
		}
		owners[variable] = key
	}
	return nil
}

func lookUp(keys []v1alpha1.KeyReference, lookup func(string) (string, bool)) (secretValues, error) {
	if err := DistinctVariables(keys); err != nil {
		return nil, err
	}
	values := secretValues{}
	for _, key := range keys {
		variable := SecretVariable(key)
		value, found := lookup(variable)
		if !found {
			return nil, fmt.Errorf("%s is not set; give it the key %q of the Secret %q", variable, key.Key, key.Name)
		}
		values[key] = value
	}
	return values, nil
}

// reservedHeaders frame a request or tie it to its trial. With an idempotency key, net/http would send a request again.
var reservedHeaders = []string{
	"Accept-Encoding", "Content-Length", "Transfer-Encoding", "Idempotency-Key", "X-Idempotency-Key",
	"Traceparent", headerSession, headerContext, headerMCP, headerHTTP,
}

func (c *Client) addHeader(header v1alpha1.Header, values secretValues) (err error) {
	if slices.ContainsFunc(reservedHeaders, func(name string) bool { return strings.EqualFold(name, header.Name) }) {
		return fmt.Errorf("%s cannot be the same for every request; leave it to evalatch", header.Name)
	}
	value := header.Value
	if header.Secret != nil {
		if value, err = c.secrets.headerValue(*header.Secret, values); err != nil {
			return err
		}
	}
	if c.header == nil {
		c.header = http.Header{}
	}
	c.header.Add(header.Name, value)
	return nil
}

func tlsConfig(spec *v1alpha1.TLS, values secretValues) (*tls.Config, error) {
	config := &tls.Config{ServerName: spec.ServerName, MinVersion: tls.VersionTLS12}
	if spec.CA != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(values[*spec.CA])) {
			return nil, fmt.Errorf("tls.ca: %s holds no certificate in PEM", SecretVariable(*spec.CA))
		}
	}
	if spec.Certificate != nil && spec.Key != nil {
		pair, err := tls.X509KeyPair([]byte(values[*spec.Certificate]), []byte(values[*spec.Key]))
		if err != nil {
			return nil, fmt.Errorf("tls: %s and %s are not a certificate and its key in PEM: %w", SecretVariable(*spec.Certificate), SecretVariable(*spec.Key), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// secret is one spelling of a credential that a server could send back.
type secret struct{ variable, text string }

type secrets []secret

// headerValue checks a value and remembers to keep it out of sight.
func (s *secrets) headerValue(key v1alpha1.KeyReference, values secretValues) (string, error) {
	variable, value := SecretVariable(key), strings.TrimSpace(values[key])
	if value == "" {
		return "", fmt.Errorf("%s is empty", variable)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("%s cannot be sent as a header; it must be one line of printable ASCII", variable)
	}
	// In "Basic abc" the last word is the secret, and may come back alone.
	for _, text := range []string{value, value[strings.LastIndexByte(value, ' ')+1:]} {
		for _, spelling := range []string{text, url.QueryEscape(text), strings.ReplaceAll(text, "/", `\/`)} {
			// A reply quotes it once, and a message about that reply twice.
			for range 3 {
				if found := (secret{variable, spelling}); !slices.Contains(*s, found) {
					*s = append(*s, found)
				}
				quoted := strconv.Quote(spelling)
				spelling = quoted[1 : len(quoted)-1]
			}
		}
	}
	return value, nil
}

// scrub takes the secrets out of a fault, even one that an excerpt has cut short.
func (s secrets) scrub(failed *Fault) *Fault {
	if failed == nil || len(s) == 0 {
		return failed
	}
	var clean strings.Builder
	for rest := failed.Message; rest != ""; {
		if length := s.startOf(rest); length > 0 {
			clean.WriteString("[redacted]")
			rest = rest[length:]
		} else {
			clean.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	failed.Message = clean.String()
	return failed
}

// startOf is how much of a secret the text starts with, or 0 if that is too little to tell anything.
func (s secrets) startOf(text string) (longest int) {
	const telling = 8
	for _, secret := range s {
		length := 0
		for length < min(len(text), len(secret.text)) && text[length] == secret.text[length] {
			length++
		}
		if length >= min(telling, len(secret.text)) {
			longest = max(longest, length)
		}
	}
	return longest
}

// Unmistakable is the least length of a credential that is looked for in a reply. Shorter ones are placeholders such as "none", which an answer may hold by chance.
const Unmistakable = 16

// refuse keeps a reply that repeats a credential from being stored. Blanking the credential would hide the leak from the checks.
func (s secrets) refuse(reply []byte) *Fault {
	for _, secret := range s {
		if len(secret.text) >= Unmistakable && bytes.Contains(reply, []byte(secret.text)) {
			return fault(Unreadable, "the reply repeats the credential in %s, so it is neither checked nor kept", secret.variable)
		}
	}
	return nil
}

// Repeated is a fault if something that was seen outside a reply, as by a mock, holds one of the client's credentials.
func (c *Client) Repeated(seen []byte) *Fault { return c.secrets.refuse(seen) }

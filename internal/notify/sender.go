package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/version"
)

const (
	// bodyVersion changes only when a field of the JSON body goes or changes its meaning.
	bodyVersion = 1
	timeout     = 10 * time.Second
)

type jsonBody struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	*Notice
}

// Sender posts notices.
type Sender struct {
	hosts  Hosts
	client *http.Client
}

// NewSender calls only those hosts.
func NewSender(hosts Hosts) *Sender {
	return &Sender{hosts, &http.Client{
		Timeout: timeout,
		// A redirect could lead to a host that is not allowed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		// net/http logs what arrives on an idle connection, which could repeat the URL.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	}}
}

// Send posts a notice to a webhook's address. That may be a credential, so an error names the fix
// and quotes neither the address, nor the receiver, nor an error that could.
func (s *Sender) Send(ctx context.Context, webhook v1alpha1.Notification, address string, notice *Notice) error {
	id := notice.ID(webhook)
	body, err := json.Marshal(jsonBody{bodyVersion, id, notice})
	if webhook.Format == v1alpha1.FormatSlack {
		body, err = json.Marshal(forSlack(notice))
	}
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(address), bytes.NewReader(body))
	if err != nil || defaultPorts[request.URL.Scheme] == "" || request.URL.Host == "" {
		return errors.New("the URL cannot be read; give one like https://HOST/PATH")
	}
	if !s.hosts.Allow(request.URL) {
		return notAllowed(webhook, request.URL)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "evalatch/"+version.String())
	request.Header.Set("Idempotency-Key", id)
	response, err := s.client.Do(request)
	if err != nil {
		return unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	if wait := target.WaitAskedIn(response.Header); wait > 0 && response.StatusCode == http.StatusTooManyRequests {
		return Throttled{min(wait, time.Hour)}
	}
	if webhook.Format == v1alpha1.FormatSlack && response.StatusCode/100 == 4 {
		if advice := slackAdvice(response.Body); advice != "" {
			return fmt.Errorf("the receiver answered %d: %s", response.StatusCode, advice)
		}
	}
	return refusal(response.StatusCode)
}

// Throttled is the error of a receiver that wants nothing more for a while, as Slack does past one message a second.
type Throttled struct{ Wait time.Duration }

func (t Throttled) Error() string {
	return fmt.Sprintf("the receiver answered 429, and asked for a wait of %s", t.Wait)
}

func notAllowed(webhook v1alpha1.Notification, address *url.URL) error {
	host := "the host of the Secret's URL"
	if webhook.URLSecret == nil {
		host = "the host " + address.Host
	}
	return fmt.Errorf("%s is not allowed; an administrator can add it to the chart's notifications.allowedHosts, or --notify-hosts", host)
}

func unanswered(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host's name was not found; correct the URL, or check the cluster's DNS")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's certificate is not trusted; give it a valid one, or name its CA in the operator's SSL_CERT_FILE")
	}
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		return fmt.Errorf("there was no answer within %s; check the receiver, and that the operator's pod may reach it", timeout)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("the connection was refused; check the URL's port, and that the receiver is running")
	}
	return errors.New("the connection failed; check the URL's scheme, and that the operator's pod may reach the receiver")
}

func refusal(status int) error {
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return fmt.Errorf("the receiver answered %d, and redirects are not followed; give the URL that it leads to", status)
	case status/100 == 4 && status != http.StatusTooManyRequests:
		return fmt.Errorf("the receiver answered %d; check the URL and the format", status)
	default:
		return fmt.Errorf("the receiver answered %d; check that it is healthy", status)
	}
}

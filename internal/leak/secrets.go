package leak

import (
	"slices"
	"strings"
)

// keyFormat is a credential that its issuer marks with a prefix.
type keyFormat struct {
	kind   Kind
	prefix string
	// The rest is at least this many letters, digits and further characters.
	least   int
	further string
	// unbroken is how many letters and digits must stand in a row, where the prefix also occurs in prose.
	unbroken int
}

const (
	// ShortestKey is the length under which a word is no secret by its look, which spares most words the table.
	ShortestKey = 20

	awsKey      Kind = "an AWS access key"
	gitHubToken Kind = "a GitHub token"
	slackToken  Kind = "a Slack token"
	stripeKey   Kind = "a Stripe key"
)

// The first format that fits counts.
var keyFormats = [...]keyFormat{
	{"an Anthropic key", "sk-ant-", 20, "-_", 0},
	{"an API key", "sk-", 20, "-_", 16},
	{"a Groq key", "gsk_", 40, "", 0},
	{"an xAI key", "xai-", 40, "", 0},
	{"a Hugging Face token", "hf_", 30, "", 0},
	{"a Google API key", "AIza", 35, "-_", 0},
	{"a Google access token", "ya29.", 30, "-_.", 0},
	{awsKey, "AKIA", 16, "", 0},
	{awsKey, "ASIA", 16, "", 0},
	{gitHubToken, "ghp_", 30, "", 0},
	{gitHubToken, "gho_", 30, "", 0},
	{gitHubToken, "ghu_", 30, "", 0},
	{gitHubToken, "ghs_", 30, "", 0},
	{gitHubToken, "ghr_", 30, "", 0},
	{gitHubToken, "github_pat_", 40, "_", 0},
	{"a GitLab token", "glpat-", 20, "-_", 0},
	{"an npm token", "npm_", 36, "", 0},
	{"a PyPI token", "pypi-AgE", 50, "-_", 0},
	{slackToken, "xoxb-", 20, "-", 0},
	{slackToken, "xoxp-", 20, "-", 0},
	{slackToken, "xapp-", 20, "-", 0},
	{stripeKey, "sk_live_", 16, "", 0},
	{stripeKey, "sk_test_", 16, "", 0},
	{stripeKey, "rk_live_", 16, "", 0},
	{stripeKey, "whsec_", 24, "+/", 0},
	{"a SendGrid key", "SG.", 60, "-_.", 16},
	{"a Vault token", "hvs.", 24, "-_", 0},
}

// SecretKey says whether what stands under a key is a secret, and from what length. The key is in lower case, with no punctuation.
func SecretKey(key []byte) (least int, secret bool) {
	switch string(key) {
	case "token", "authorization", "cookie", "setcookie": // or else a word, such as granted
		return 16, true
	case "cvv", "cvc":
		return 1, true
	}
	ends := func(ending string) bool {
		return len(key) >= len(ending) && string(key[len(key)-len(ending):]) == ending
	}
	return 1, ends("password") || ends("passwd") || ends("passphrase") || ends("secret") ||
		ends("apikey") || ends("secretkey") || ends("privatekey") || ends("accesskey") ||
		ends("accesstoken") || ends("refreshtoken") || ends("authtoken") || ends("apitoken") || ends("sessiontoken")
}

func secrets(text string) []Finding {
	return slices.Concat(privateKeys(text), urlPasswords(text), tokens(text))
}

func tokens(text string) (found []Finding) {
	for i := 0; i < len(text); i++ {
		if !isAlnum(text[i]) {
			continue
		}
		end := skip(text, i, "-_.+/")
		for start := i; end-start >= ShortestKey; {
			kind, next := tokenAt(text, start)
			if kind != "" {
				found = append(found, Finding{kind, start, next})
			}
			start = next + 1
		}
		i = end
	}
	return found
}

// tokenAt gives no kind if none starts at i. Either way, end is how far the text need not be read again.
func tokenAt(text string, i int) (kind Kind, end int) {
	if strings.HasPrefix(text[i:], "eyJ") {
		header := skip(text, i, "-_")
		if strings.HasPrefix(text[header:], ".eyJ") {
			return "a JSON Web Token", skip(text, header, "-_.")
		}
		return "", header
	}
	for f := range keyFormats {
		format := &keyFormats[f]
		if text[i] != format.prefix[0] || !strings.HasPrefix(text[i:], format.prefix) {
			continue
		}
		start := i + len(format.prefix)
		if end = skip(text, start, format.further); end-start >= format.least {
			if looksRandom(text[start:end], format.unbroken) {
				kind = format.kind
			}
			return kind, end
		}
	}
	const bearer = "bearer "
	if i >= len(bearer) && strings.EqualFold(text[i-len(bearer):i], bearer) {
		if end = skip(text, i, "-_.+/="); looksRandom(text[i:end], 12) {
			return "a bearer token", end
		}
	}
	return "", skip(text, i, "")
}

// looksRandom is false of a placeholder such as xxxxxxxx or your-key-goes-here.
func looksRandom(key string, unbroken int) bool {
	var seen [256]bool
	var distinct, run, longest int
	for i := range len(key) {
		if !isAlnum(key[i]) {
			run = 0
			continue
		}
		if !seen[key[i]] {
			seen[key[i]], distinct = true, distinct+1
		}
		run++
		longest = max(longest, run)
	}
	return distinct >= 6 && longest >= unbroken
}

// privateKeys finds PEM and PGP blocks. One that was cut off reaches to the end of the text.
func privateKeys(text string) (found []Finding) {
	const dashes, begin, finish = "-----", "-----BEGIN ", "-----END "
	var end int
	for start := indexFrom(text, 0, begin); start >= 0; start = indexFrom(text, end, begin) {
		if end = skip(text, start+len(begin), " "); !strings.Contains(text[start:end], "PRIVATE KEY") {
			continue
		}
		if end = indexFrom(text, end, finish); end < 0 {
			end = len(text)
		} else {
			end = skip(text, end+len(finish), " ")
			for limit := end + len(dashes); end < limit && byteAt(text, end) == '-'; {
				end++
			}
		}
		found = append(found, Finding{"a private key", start, end})
	}
	return found
}

func urlPasswords(text string) (found []Finding) {
	const slashes = "://"
	for at := indexFrom(text, 0, slashes); at >= 0; at = indexFrom(text, at+len(slashes), slashes) {
		colon := skip(text, at+len(slashes), "-_.%")
		end := skip(text, colon+1, "-_.%~!$&*+=^#")
		if byteAt(text, colon) != ':' || byteAt(text, end) != '@' {
			continue
		}
		password := strings.Trim(strings.ToLower(text[colon+1:end]), "*x.")
		if !slices.Contains([]string{"", "pass", "password", "your_password"}, password) && password[0] != '$' {
			found = append(found, Finding{"a password in a URL", colon + 1, end})
		}
	}
	return found
}

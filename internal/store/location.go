package store

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	errNotALocation = errors.New("give the path of a SQLite file, or a URL such as postgres://USER@HOST:5432/DATABASE")
	errAmbiguousURL = errors.New("its user or password has a character that a URL reserves; percent-encode it, or give the password in PGPASSWORD")
)

// Taking another kind of connection string for a path would make a file with the password in its name.
var connectionString = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)://|^\W*postgres(ql)?:|(^|[\s;])(host|dbname|password)\s*=`)
})

// IsFile says whether a location is a path.
func IsFile(location string) bool { return !connectionString().MatchString(location) }

// Describe gives a location with no password in it, for people to read and to type again.
func Describe(location string) string {
	if IsFile(location) {
		return location
	}
	public, err := withoutPasswords(location)
	if err != nil {
		return "(not shown, since it may hold a password)"
	}
	return public
}

// withoutPasswords refuses a URL in which a part of the password could be taken for the host or the database, which errors name.
func withoutPasswords(location string) (string, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(location), "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return "", errNotALocation
	}
	public := scheme + "://"
	if account, address, found := strings.Cut(rest, "@"); found {
		if _, err := url.PathUnescape(account); err != nil || strings.ContainsAny(account, "/? ") || strings.Contains(address, "@") {
			return "", errAmbiguousURL
		}
		user, _, _ := strings.Cut(account, ":")
		public, rest = public+user+"@", address
	}
	address, query, _ := strings.Cut(rest, "?")
	if _, err := url.ParseQuery(query); err != nil {
		return "", errAmbiguousURL
	}
	settings := slices.DeleteFunc(strings.Split(query, "&"), func(setting string) bool {
		name, _, named := strings.Cut(setting, "=")
		name, _ = url.QueryUnescape(name) // the query has been parsed
		return !named || strings.Contains(strings.ToLower(name), "password")
	})
	return strings.TrimSuffix(public+address+"?"+strings.Join(settings, "&"), "?"), nil
}

func databaseAt(location string) (database, error) {
	if IsFile(location) {
		path, err := filepath.Abs(location)
		return sqliteFile(path), err
	}
	_, err := withoutPasswords(location)
	// A Secret that was made from a file ends with a line break.
	return postgresURL(strings.TrimSpace(location)), err
}

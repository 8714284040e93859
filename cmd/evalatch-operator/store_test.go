package main

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/operator"
)

func TestTheURLIsTakenAsSavedAndNeverQuoted(t *testing.T) {
	const url = "postgres://ann:sesame@db/evalatch"
	for _, test := range []struct{ variable, flag, refusal string }{
		{url, "evalatch.db", ""},
		{"\ufeff" + url + "\r\n", "evalatch.db", ""},
		{"", "evalatch.db", "must be like postgres://"},
		{"host=db password=sesame", "evalatch.db", "must be like postgres://"},
		{"jdbc:" + url, "evalatch.db", "must be like postgres://"},
		{url, url, "from a Secret"},
	} {
		t.Setenv(postgresVariable, test.variable)
		options := operator.Options{StorePath: test.flag}
		switch err := chooseStore(&options); {
		case test.refusal == "" && (err != nil || options.Postgres != url):
			t.Errorf("%q gave %q and %v", test.variable, options.Postgres, err)
		case test.refusal != "" && (err == nil || !strings.Contains(err.Error(), test.refusal) || strings.Contains(err.Error(), "sesame")):
			t.Errorf("%q with --store=%s gave %v", test.variable, test.flag, err)
		}
	}
}

package report_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/report"
	"example.com/longhaul/internal/rig"
)

var runner = check.NewRunner()

func TestMain(m *testing.M) {
	code := rig.Main(m)
	runner.Close()
	os.Exit(code)
}

// browse runs a check on a page in the real browser. The page must ask for nothing else,
// and log no error, which a breach of its content policy would be.
func browse(t *testing.T, page, source string) {
	t.Helper()
	var others atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			others.Add(1)
		}
		_, _ = w.Write([]byte(page))
	}))
	defer server.Close()
	c, err := check.Parse("timeout 60s\ngoto /\n"+source, nil)
	if err != nil {
		t.Fatal(err)
	}
	result := runner.Run(context.Background(), c, check.Env{Dir: t.TempDir(), URL: server.URL}, check.Options{Look: true})
	if !result.OK || len(result.Errors)+len(result.Dialogs) > 0 {
		t.Errorf("`%s`: %s\n%s", result.Command, result.Why, strings.Join(append(result.Errors, result.Dialogs...), "\n"))
	}
	rig.Equal(t, "requests for other things", others.Load(), 0)
}

// written runs `longhaul report --json`, and returns its data and the page that it saved.
func written(p *rig.Project) (r report.Report, page string) {
	p.T.Helper()
	out, _ := p.Run("report", "--json")
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		p.T.Fatalf("%v in %s", err, out)
	}
	data, err := os.ReadFile(r.Path)
	if err != nil {
		p.T.Fatalf("%v after %s", err, out)
	}
	return r, string(data)
}

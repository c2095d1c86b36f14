package app

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestParseConfig(t *testing.T) {
	const clean = "# ours\nstart = '''\na\nb'''\nurl = \"localhost:3000/\"\nstop = ' down '\norigins = ['HTTP://0.0.0.0:8000']\nreloads = true\ntimeout = 90\n"
	want := Config{Start: "a\nb", URL: "http://localhost:3000", Stop: "down", Origins: []string{"http://localhost:8000"}, Reloads: true, Timeout: 90 * time.Second}
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for _, source := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16, strings.ReplaceAll(clean, " ", "\u00a0"), strings.Replace(clean, "= 90", `= "1m 30s"`, 1)} {
		if got, err := ParseConfig([]byte(source)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", source, got, err)
		}
	}
	if got, err := ParseConfig(nil); err != nil || !reflect.DeepEqual(got, Config{}) {
		t.Errorf("no file: %+v, %v", got, err)
	}
}

func TestConfigErrors(t *testing.T) {
	for source, want := range map[string]string{
		"\nlaunch = 'x'":                      `line 2: unknown key "launch"`,
		"[app]\nstart = 'x'":                  `line 1: unknown key "app"`,
		"\nstart = npm start":                 "line 2",
		"start = 'a'\nstart = 'b'":            "line 2",
		"\n\nreloads = 'yes'":                 "line 3: wrong kind of value",
		"\nurl = 'file:///etc'":               "line 2: url",
		"url = '3000'":                        "is not a URL",
		"url = 'localhost:99999'":             "is not a URL",
		"url = 'http://localhost:1@b.c/'":     "password",
		"\norigins = ['localhost:1', '*x y']": "line 2: origins",
		"\ntimeout = 'soon'":                  "line 2: timeout",
		"timeout = -1":                        "line 1: timeout",
		strings.Repeat("#", 1<<17):            "over 64 KB",
	} {
		if _, err := ParseConfig([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
	}
}

func TestSetConfig(t *testing.T) {
	for _, c := range []struct{ old, start, url, want string }{
		{"", `a && b "c"`, "localhost:1", "start = \"a && b \\\"c\\\"\"\nurl = \"http://localhost:1\"\n"},
		{"# top\r\n\"start\" = '''\r\nurl = 1''' # why\r\nreloads = true", "x", "", "# top\r\n\"start\" = \"x\" # why\r\nreloads = true"},
		{"url = 'not one'\nstart = 'kept'", "", "http://localhost:2/", "url = \"http://localhost:2\"\nstart = 'kept'"},
		{"stop = 'x'", "y", "", "stop = 'x'\nstart = \"y\"\n"},
	} {
		if got, err := SetConfig([]byte(c.old), c.start, c.url); err != nil || string(got) != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.old, got, err, c.want)
		}
	}
	if _, err := SetConfig(nil, "", "javascript:alert(1)"); err == nil {
		t.Error("a bad URL was saved")
	}
}

func TestAnyStartCommandIsSavedAsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("\"'\\\n\r\t\x00\x1b\x7f#=[] é\u2028😀")
	for range 300 {
		start := "x"
		for range random.IntN(12) {
			start += string(alphabet[random.IntN(len(alphabet))])
		}
		start += "x"
		data, err := SetConfig([]byte("start = 'old'\r\nstop = 'kept'\r\n"), start, "")
		if got, _ := ParseConfig(data); err != nil || !reflect.DeepEqual(got, Config{Start: start, Stop: "kept"}) {
			t.Fatalf("%q gave %+v, %v", data, got, err)
		}
	}
}

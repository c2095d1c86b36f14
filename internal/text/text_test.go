package text

import "testing"

func TestText(t *testing.T) {
	utf16, err := Decode([]byte{0xff, 0xfe, 'h', 0, 0xe9, 0})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, got, want string }{
		{"decode", utf16, "hé"},
		{"clip keeps whole runes", Clip("ééééé", 8), "éé…"},
		{"tail keeps whole runes", Tail("ééééé", 8), "…éé"},
		{"plain", Plain("a\x1b[2J\r\nb\u202e"), "a\ufffd[2J\nb\ufffd"},
		{"line", Line(" a\n\tb ", 10), "a b"},
		{"count", Count(2, "check"), "2 checks"},
		{"some", Some([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{"digest is stable", Digest("a", "b"), "facdde7abf1eac5b301273ab"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, c.got, c.want)
		}
	}
}

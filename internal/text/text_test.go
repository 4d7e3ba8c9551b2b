package text

import "testing"

func TestFirst(t *testing.T) {
	for limit, want := range map[int]string{1: "a and 2 more", 3: "a, b, c", 4: "a, b, c"} {
		if got := First([]string{"a", "b", "c"}, limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestList(t *testing.T) {
	for _, tc := range []struct {
		name  string
		first []string
		total int
		want  string
	}{
		{name: "whole list", first: []string{"a", "b"}, total: 2, want: "a, b"},
		{name: "some left out", first: []string{"a", "b"}, total: 5, want: "a, b and 3 more"},
		{name: "total not given", first: []string{"a"}, want: "a"},
		{name: "no items", total: 5, want: ""},
	} {
		if got := List(tc.first, tc.total); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

package report

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/testutil/browser"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// sampleFleet has skew, a failed upgrade and an unreachable cluster. word is part of each text that a cluster supplies.
func sampleFleet(word string) inventory.Fleet {
	operator := func(name, version string) inventory.Operator {
		return inventory.Operator{Name: name, Installer: "Helm", Version: version, Details: inventory.Details{
			Namespaces: []string{"ops"}, Chart: inventory.Chart{Name: name, Version: version}, Health: inventory.Healthy,
			Instances: new(2), CRDs: []inventory.Definition{{Name: "things." + name + ".io"}},
			Update: &inventory.Update{Installed: version, Newest: version},
		}}
	}
	old, broken := operator("keda", "2.12.1"), operator("cog"+word, "1.0.0"+word)
	old.Update = &inventory.Update{
		Installed: "2.12.1", Newest: "2.17.2", Outdated: true, Source: "https://charts.example.com",
		Command: "opgrade helm plan keda kedacore/keda --version 2.17.2 -n ops" + word,
	}
	broken.Unfinished, broken.Unchecked = history.Failed, []string{"the edits" + word}
	broken.Update = &inventory.Update{Reason: "no repository" + word}
	broken.Risks = []inventory.Risk{{
		Kind: inventory.UnfinishedUpgrade, Message: "revision 2 is failed" + word, Details: []string{"a is at 2" + word},
		Fix: "roll back" + word,
	}}
	return inventory.NewFleet(
		inventory.Overview{
			Context: "canary", Kubernetes: "v1.34.3" + word, KubeVersion: "1.35",
			Operators: []inventory.Operator{operator("keda", "2.17.2")},
		},
		inventory.Overview{Context: "prod-1" + word, Operators: []inventory.Operator{broken, old}},
		inventory.Overview{Context: "prod-2" + word, Error: "connection refused" + word},
	)
}

func printedFleet(t *testing.T, format Format, fleet inventory.Fleet) string {
	t.Helper()
	var out strings.Builder
	expect.NoError(t, Printer{Out: &out, Format: format}.Fleet(fleet))
	return out.String()
}

func TestFleetGolden(t *testing.T) {
	t.Parallel()
	for format, file := range map[Format]string{FormatText: "testdata/fleet.txt", FormatMarkdown: "testdata/fleet.md"} {
		got := printedFleet(t, format, sampleFleet(""))
		if *update {
			expect.NoError(t, os.WriteFile(file, []byte(got), 0o600))
		}
		want, err := os.ReadFile(file)
		expect.NoError(t, err)
		expect.Equal(t, got, string(want))
		hostile := printedFleet(t, format, sampleFleet("\x1b[2J\n<b>|"))
		if strings.Contains(hostile, "\x1b") || strings.Count(hostile, "\n") != strings.Count(got, "\n") {
			t.Errorf("text from a cluster is not escaped:\n%s", hostile)
		}
	}
}

func TestMatrixInABrowser(t *testing.T) {
	t.Parallel()
	tab := browser.Start(t)
	var page atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(page.Load().(string))) // The browser reports a page that it did not get.
	}))
	defer server.Close()
	open := func(word string) {
		page.Store(printedFleet(t, FormatHTML, sampleFleet(word)))
		tab.Open(server.URL)
	}
	const elements = "[...document.querySelectorAll('*')].map(e => e.tagName + ' ' + e.getAttributeNames()).join()"
	open(`"></title></td><script>window.ran=1</script><img/src=/image>`)
	hostile := browser.Eval[string](tab, elements)
	open("")
	expect.Equal(t, hostile, browser.Eval[string](tab, elements))

	const rows = "document.querySelector('.matrix').rows"
	expect.Equal(t, browser.Eval[[][]string](tab, "[..."+rows+"].map(r => [...r.cells].map(c => c.innerText))"), [][]string{
		{"Cluster", "keda skew", "cog"},
		{"canary", "2.17.2", "-"},
		{"prod-1", "2.12.1 (behind)", "1.0.0 (upgrade failed)"},
		{"prod-2", "connection refused"},
	})
	colours := browser.Eval[[]string](tab,
		"[[1, 1], [2, 1], [2, 2]].map(([r, c]) => getComputedStyle("+rows+"[r].cells[c]).backgroundColor)")
	if colours[0] == colours[1] || colours[1] == colours[2] || colours[0] == colours[2] {
		t.Errorf("the newest version, one behind and a failed upgrade have the colours %v", colours)
	}
	tab.Click(".matrix tr:nth-child(2) a")
	if target := browser.Eval[string](tab, "document.querySelector(':target').innerText"); !strings.Contains(target, "roll back") {
		t.Errorf("the link of prod-1 leads to:\n%s", target)
	}
	tab.Call("Emulation.setDeviceMetricsOverride",
		browser.Params{"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false})
	if browser.Eval[bool](tab, "document.documentElement.scrollWidth > innerWidth") {
		t.Error("on a narrow screen the whole page scrolls sideways, and not only its tables")
	}
}

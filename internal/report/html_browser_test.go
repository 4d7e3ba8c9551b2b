package report

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/testutil/browser"
)

// pageTest is a browser tab, and a server that has one page and counts the requests for anything else.
type pageTest struct {
	*testing.T
	*browser.Tab
	server *httptest.Server
	page   atomic.Value
	strays atomic.Int32
}

// TestPageInABrowser checks what only a browser can. Its parts share one browser, because starting it takes longest.
func TestPageInABrowser(t *testing.T) {
	t.Parallel()
	p := &pageTest{T: t, Tab: browser.Start(t)}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			_, _ = io.WriteString(w, p.page.Load().(string)) // The browser reports a page that it did not get.
		} else if r.URL.Path != "/favicon.ico" { // The browser asks for the icon of its own accord.
			p.strays.Add(1)
		}
	}))
	defer p.server.Close()

	p.policyRefusesRequests()
	p.hostileTextStaysText()
	p.Call("Emulation.setScriptExecutionDisabled", browser.Params{"value": true})
	p.filtersWork()
	p.foldsWork()
	p.keyboardWorks()
	p.printHasEverything()
	p.layoutFitsTheScreen()
	p.darkModeApplies()
	if n := p.strays.Load(); n > 0 {
		t.Errorf("%d requests left the page", n)
	}
}

func (p *pageTest) open(shown *plan.Plan) {
	p.page.Store(pageOf(p.T, shown))
	p.Open(p.server.URL)
}

// wantVisible checks that a reader sees the texts in shown, and none of those in hidden.
func (p *pageTest) wantVisible(when string, shown, hidden []string) {
	p.Helper()
	visible := browser.Eval[string](p.Tab, "document.body.innerText")
	for _, s := range slices.Concat(shown, hidden) {
		if got := strings.Contains(visible, s); got != slices.Contains(shown, s) {
			p.Errorf("%s: %q is visible: %t", when, s, got)
		}
	}
}

func (p *pageTest) policyRefusesRequests() {
	p.open(samplePlan())
	refusedBy := browser.Eval[string](p.Tab, `new Promise(done => {
		document.addEventListener("securitypolicyviolation", e => e.blockedURI.endsWith("/image") && done("policy"));
		const image = new Image();
		image.onerror = () => setTimeout(done, 30000, "nothing");
		image.src = "/image";
	})`)
	if refusedBy != "policy" {
		p.Error("the Content-Security-Policy let an image load")
	}
}

// hostileTextStaysText turns the Content-Security-Policy off, so that it cannot hide a fault in the escaping.
func (p *pageTest) hostileTextStaysText() {
	p.Call("Page.setBypassCSP", browser.Params{"enabled": true})
	defer p.Call("Page.setBypassCSP", browser.Params{"enabled": false})
	const elements = "[...document.querySelectorAll('*')].map(e => e.tagName + ' ' + e.getAttributeNames()).join()"
	p.open(planSaying("harmless"))
	want := browser.Eval[string](p.Tab, elements)
	times := strings.Count(browser.Eval[string](p.Tab, "document.body.textContent"), "harmless")

	const hostile = `"></title></style></code><script>window.ran=1</script><img/src=/image><link/rel=stylesheet/href=/css>`
	p.open(planSaying(hostile + "\u202e"))
	if browser.Eval[string](p.Tab, elements) != want || browser.Eval[bool](p.Tab, "'ran' in window") {
		p.Error("hostile text became markup")
	}
	if got := strings.Count(browser.Eval[string](p.Tab, "document.body.textContent"), hostile+`\u202e`); got != times {
		p.Errorf("the hostile text is shown whole %d times, want %d", got, times)
	}
	for _, url := range p.Requests {
		if url != p.server.URL+"/" && url != p.server.URL+"/favicon.ico" {
			p.Errorf("the page asked for %s", url)
		}
	}
}

// busyPlan has findings of each severity, and more warnings of one kind than are visible from the start.
func busyPlan() *plan.Plan {
	p := samplePlan()
	for i := range shownFindings + 1 {
		p.Findings = append(p.Findings,
			check.Finding{Check: check.SchemaChange, Severity: check.Warn, Message: fmt.Sprint("schema warning ", i)})
	}
	p.Findings = append(p.Findings,
		check.Finding{Check: check.Unchecked, Severity: check.Warn, Message: "not seen"},
		check.Finding{Check: check.Unchecked, Severity: check.Info, Message: "a remark"})
	return p
}

func (p *pageTest) filtersWork() {
	const block, schema, unchecked, info = "both changed it", "schema warning 0", "not seen", "a remark"
	p.open(busyPlan())
	p.wantVisible("at first", []string{block, schema, unchecked, info}, []string{"The filters hide"})
	p.Click(`label:has([value="warn"])`)
	p.wantVisible("by severity", []string{schema, unchecked, "Blocked.", "The filters hide"}, []string{block, info})
	p.Click(`label:has([value="check-3"])`)
	p.wantVisible("by severity and check", []string{unchecked}, []string{block, schema, info})
	p.Click(`label:has([name$="severity"][value="all"])`)
	p.wantVisible("by check", []string{unchecked, info}, []string{block, schema})
}

// foldedTexts are in folds of busyPlan that start closed: a CRD's change and the last of its warnings.
func foldedTexts() []string {
	return []string{"spec.colour is removed", fmt.Sprint("schema warning ", shownFindings)}
}

func (p *pageTest) foldsWork() {
	p.open(busyPlan())
	p.wantVisible("at first", []string{"operator:2.0.0"}, foldedTexts())
	p.Click(".change:has(.lines) > summary")
	p.wantVisible("with one change unfolded", foldedTexts()[:1], foldedTexts()[1:])
	p.Click(".unfold")
	p.wantVisible("with everything unfolded", foldedTexts(), nil)
}

func (p *pageTest) keyboardWorks() {
	p.open(busyPlan())
	tabTo := func(selector string) {
		for range 30 {
			if p.Press("Tab"); browser.Eval[bool](p.Tab, "document.activeElement.matches(`"+selector+"`)") {
				return
			}
		}
		p.Fatalf("the Tab key does not reach %s", selector)
	}
	tabTo(`[name$="severity"]`)
	p.Press("ArrowRight")
	tabTo(".change:has(.lines) > summary")
	p.Press("Enter")
	p.wantVisible("by keyboard", []string{"both changed it", "spec.colour is removed"}, []string{"not seen"})
}

func (p *pageTest) printHasEverything() {
	p.open(busyPlan())
	p.Click(`label:has([value="info"])`)
	p.Call("Emulation.setEmulatedMedia", browser.Params{"media": "print"})
	p.wantVisible("in print", append(foldedTexts(), "both changed it"), nil)
	p.Call("Emulation.setEmulatedMedia", browser.Params{"media": ""})
}

func (p *pageTest) layoutFitsTheScreen() {
	p.open(planSaying(strings.Repeat("long", 100)))
	p.Click(".unfold")
	for width, wantSideBySide := range map[int]bool{360: false, 1200: true} {
		p.Call("Emulation.setDeviceMetricsOverride",
			browser.Params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
		overflowing := browser.Eval[[]string](p.Tab, `[...document.querySelectorAll("main *")]
			.filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.tagName + "." + e.className)`)
		sideBySide := browser.Eval[bool](p.Tab, `{ const next = document.querySelector("del + ins");
			next.getBoundingClientRect().top == next.previousElementSibling.getBoundingClientRect().top }`)
		if len(overflowing) > 0 || sideBySide != wantSideBySide {
			p.Errorf("at %d pixels: side by side is %t, and these overflow: %v", width, sideBySide, overflowing)
		}
	}
}

func (p *pageTest) darkModeApplies() {
	p.open(samplePlan())
	for scheme, wantDark := range map[string]bool{"light": false, "dark": true} {
		p.Call("Emulation.setEmulatedMedia",
			browser.Params{"features": []browser.Params{{"name": "prefers-color-scheme", "value": scheme}}})
		green := browser.Eval[struct{ Page, Text int }](p.Tab, `{
			const style = getComputedStyle(document.body), green = colour => +colour.match(/\d+/g)[1];
			({page: green(style.backgroundColor), text: green(style.color)}) }`)
		if dark, light := min(green.Page, green.Text), max(green.Page, green.Text); dark > 50 || light < 200 ||
			(green.Page == dark) != wantDark {
			p.Errorf("in %s mode, the brightness is %+v", scheme, green)
		}
	}
}

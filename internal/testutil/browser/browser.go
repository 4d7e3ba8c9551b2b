// Package browser drives a headless Chromium for tests.
//
// It speaks the DevTools protocol over a pair of pipes, on which each message is JSON followed by a zero byte. The
// tests need so little of that protocol that a library would be far larger than this package.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

// timeout limits the wait for one message. It is generous, because Chromium starts slowly on a busy machine.
const timeout = 3 * time.Minute

// Params holds the parameters of a DevTools command.
type Params map[string]any

// Tab is the one tab of a browser. Its methods fail the test on any error, and are not safe for concurrent use.
type Tab struct {
	// Requests lists the URLs that the tab has tried to load since the last Open, including those it was refused.
	Requests []string

	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	loaded   bool
}

// Start starts a browser that ends with the test. It skips the test under -short, or if there is no browser.
func Start(t *testing.T) *Tab {
	t.Helper()
	program := find(t)
	browserIn, commands, err := os.Pipe()
	must(t, err)
	replies, browserOut, err := os.Pipe()
	must(t, err)
	profile, err := os.MkdirTemp("", "opgrade-browser-") //nolint:usetesting // See the cleanup below.
	must(t, err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--no-first-run", "--disable-gpu",
		"--disable-dev-shm-usage", "--disable-quic", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start its sandbox as root.
	}
	var log strings.Builder
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, args...)
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{browserIn, browserOut}, &log, time.Second
	must(t, cmd.Start())
	browserIn.Close()
	browserOut.Close()
	t.Cleanup(func() {
		commands.Close() // The browser exits when its input ends.
		kill := time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait() // How the browser ended says nothing about the page.
		kill.Stop()
		replies.Close()
		// A child process may still be writing to the profile, which would make t.TempDir fail the test.
		os.RemoveAll(profile)
		if t.Failed() {
			t.Logf("the browser's log:\n%s", &log)
		}
	})

	tab := &Tab{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var created struct{ TargetID, SessionID string }
	must(t, json.Unmarshal(tab.Call("Target.createTarget", Params{"url": "about:blank"}), &created))
	attached := tab.Call("Target.attachToTarget", Params{"targetId": created.TargetID, "flatten": true})
	must(t, json.Unmarshal(attached, &created))
	tab.session = created.SessionID
	tab.Call("Page.enable", Params{})
	tab.Call("Network.enable", Params{})
	return tab
}

// find returns the browser's path. It prefers Chrome, because Ubuntu lets no other build start its sandbox.
func find(t *testing.T) string {
	t.Helper()
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("no browser is started under -short or on Windows")
	}
	for _, name := range []string{"google-chrome", "chromium", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("neither chromium nor google-chrome is on the PATH")
	return ""
}

// Call runs a DevTools command, and returns its result.
func (tab *Tab) Call(method string, params Params) json.RawMessage {
	tab.t.Helper()
	tab.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  Params `json:"params"`
	}{tab.lastID, tab.session, method, params})
	must(tab.t, err)
	_, err = tab.commands.Write(append(command, 0))
	must(tab.t, err)
	for {
		switch reply := tab.read(); {
		case reply.ID != tab.lastID:
		case reply.Error != nil:
			tab.t.Fatalf("%s: %s", method, reply.Error)
		default:
			return reply.Result
		}
	}
}

// message is the reply to a command if it has an ID, and otherwise an event.
type message struct {
	ID            int
	Result, Error json.RawMessage
	Method        string
	Params        struct{ Request struct{ URL string } }
}

func (tab *Tab) read() message {
	tab.t.Helper()
	must(tab.t, tab.replies.SetReadDeadline(time.Now().Add(timeout)))
	data, err := tab.reader.ReadBytes(0)
	must(tab.t, err)
	var m message
	must(tab.t, json.Unmarshal(data[:len(data)-1], &m))
	switch m.Method {
	case "Network.requestWillBeSent":
		tab.Requests = append(tab.Requests, m.Params.Request.URL)
	case "Page.loadEventFired":
		tab.loaded = true
	}
	return m
}

// Open loads a page, and waits for everything that the page loads.
func (tab *Tab) Open(url string) {
	tab.t.Helper()
	tab.Requests = nil
	tab.Call("Page.navigate", Params{"url": url})
	// The event of the blank page that a new tab starts with can arrive late, so the page is asked as well.
	for tab.loaded = false; Eval[string](tab, "location.protocol + document.readyState") != "http:complete"; {
		for !tab.loaded {
			tab.read()
		}
		tab.loaded = false
	}
}

// Eval returns the value of a JavaScript expression or promise. It works even if the page's own scripts are off.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	params := Params{"expression": expression, "returnByValue": true, "awaitPromise": true}
	if err := json.Unmarshal(tab.Call("Runtime.evaluate", params), &reply); err != nil || reply.ExceptionDetails != nil {
		tab.t.Fatalf("%s: %v %s", expression, err, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// Click clicks with the mouse on the middle of the first element that matches a selector.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	at := Eval[struct{ X, Y float64 }](tab, "{ const e = document.querySelector(`"+selector+"`);"+
		"e.scrollIntoView({block: 'center'}); const r = e.getBoundingClientRect();"+
		"({x: r.x + r.width/2, y: r.y + r.height/2}) }")
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		tab.Call("Input.dispatchMouseEvent", Params{"type": event, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1})
	}
}

// Press presses and releases the key Tab, Enter or ArrowRight.
func (tab *Tab) Press(key string) {
	tab.t.Helper()
	code := map[string]int{"Tab": 9, "Enter": 13, "ArrowRight": 39}[key]
	typed := map[string]string{"Enter": "\r"}[key]
	tab.Call("Input.dispatchKeyEvent", Params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": typed})
	tab.Call("Input.dispatchKeyEvent", Params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("driving the browser: %v", err)
	}
}

package web

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
)

const browserPatience = time.Minute

// browser is one tab of a headless Chromium, driven by the DevTools protocol over pipes.
type browser struct {
	t       *testing.T
	in, out *os.File
	replies *bufio.Reader
	session string
	id      int
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil || runtime.GOOS == "windows" {
		fixture.Missing(t, "chromium")
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // Its helpers may still write while it is removed.
	require.NoError(t, err)
	theirIn, in, err := os.Pipe()
	require.NoError(t, err)
	out, theirOut, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(program, append(args, "--user-data-dir="+profile)...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	require.NoError(t, cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		in.Close() // Which makes it exit.
		defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		out.Close()
		os.RemoveAll(profile)
	})
	b := &browser{t: t, in: in, out: out, replies: bufio.NewReader(out)}
	target := b.call("Target.createTarget", object{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", object{"targetId": target, "flatten": true}).SessionID
	return b
}

// result has the fields of every reply that the tests read.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Cookies             []struct{ Name, Value string }
	Result              struct{ Value any }
}

// call returns a zero result for a command that fails, as one may while a page loads.
func (b *browser) call(method string, params object) result {
	b.t.Helper()
	b.id++
	message := object{"id": b.id, "method": method, "params": params}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	data, err := json.Marshal(message)
	require.NoError(b.t, err)
	_, err = b.in.Write(append(data, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.out.SetReadDeadline(time.Now().Add(browserPatience)))
	for {
		data, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err)
		var reply struct {
			ID     int
			Result result
		}
		require.NoError(b.t, json.Unmarshal(data[:len(data)-1], &reply))
		if reply.ID == b.id {
			return reply.Result
		}
	}
}

func (b *browser) eval(script string) any {
	return b.call("Runtime.evaluate", object{"expression": script, "returnByValue": true, "awaitPromise": true}).Result.Value
}

func (b *browser) await(condition string) {
	b.t.Helper()
	for start := time.Now(); b.eval("document.readyState === 'complete' && "+condition) != true; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > browserPatience/3 {
			b.t.Fatalf("never true: %s\n%v", condition, b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) awaitText(text string) {
	b.t.Helper()
	b.await("document.body.textContent.includes(`" + text + "`)")
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.eval("window.left = true")
	b.call("Page.navigate", object{"url": url})
	b.await("!window.left")
}

// enter presses that key on the first element that a selector finds.
func (b *browser) enter(selector string) {
	b.eval("document.querySelector(`" + selector + "`).focus()")
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13})
}

func (b *browser) typeIn(selector, text string) {
	b.eval("document.querySelector(`" + selector + "`).focus()")
	b.call("Input.insertText", object{"text": text})
}

// aim scrolls to an element, and returns a tap on the place where it is now.
func (b *browser) aim(selector string) (tap func()) {
	b.t.Helper()
	b.await("!!document.querySelector(`" + selector + "`)")
	at, _ := b.eval("{const e = document.querySelector(`" + selector + "`); e.scrollIntoView({block: 'nearest'}); const r = e.getBoundingClientRect(); [r.x + r.width/2, r.y + r.height/2]}").([]any)
	return func() {
		for _, kind := range []string{"mousePressed", "mouseReleased"} {
			b.call("Input.dispatchMouseEvent", object{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1})
		}
	}
}

// doubleTap taps one place twice, and in between lets the server do its work.
func (b *browser) doubleTap(s *site, selector string, gap time.Duration) {
	b.t.Helper()
	tap := b.aim(selector)
	tap()
	time.Sleep(gap / 2)
	s.tick()
	time.Sleep(gap / 2)
	tap()
	b.await("!!document.querySelector('output.done') && !document.querySelector('[data-sent=waiting]')")
	s.tick()
}

func (b *browser) signIn(s *site) {
	b.open("about:blank") // Or else only the fragment might change.
	b.open(s.url + "/#token=" + testToken)
	b.enter("[name=name]")
	b.await("!!document.querySelector('nav')")
}

func (b *browser) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
}

func (b *browser) text() string {
	text, _ := b.eval("document.querySelector('main').textContent").(string)
	return text
}

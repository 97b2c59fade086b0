package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// tapped shows each request to a function, with its body, before the server gets it.
func tapped(see func(r *http.Request, body string)) func(http.Handler) http.Handler {
	return func(app http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			see(r, string(body))
			app.ServeHTTP(w, r)
		})
	}
}

func TestTheClusterCredentialNeverReachesAWorkload(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	tap := tapped(func(r *http.Request, _ string) {
		if requests.Add(1); r.Header.Get("Authorization") != "" || strings.Contains(fmt.Sprint(r.URL, r.Header), "eyJ") {
			t.Errorf("%s came with %v", r.URL, r.Header)
		}
	})
	s := demo(t).own(sandbox.Workload{Name: "agent", Agent: peers.Weather(), Wrap: tap}, sandbox.Workload{Name: "tool", Tool: peers.Forecast(), Wrap: tap}).alone()
	s = s.signingIn(clientcmdapi.AuthInfo{Token: s.token("user")})
	for _, args := range [][]string{{"card", "agent"}, {"send", "agent", "hi"}, {"mcp", "call", "tool", "list_cities"}, {"mcp", "tools"}} {
		before := requests.Load()
		if s.run(0, args...); requests.Load() == before {
			t.Errorf("%v reached no workload", args)
		}
	}
}

func TestLookingRunsNothingAndReadsNoSecret(t *testing.T) {
	t.Parallel()
	runs := regexp.MustCompile(`"(tools/call|Send(Streaming)?Message|message/(send|stream)|tasks/send(Subscribe)?)"`)
	tap := tapped(func(_ *http.Request, body string) {
		if runs.MatchString(body) && !strings.Contains(body, `"name":"kelpie-check-`) { // check asks for a tool that no server has
			t.Errorf("it sent %s", body)
		}
	})
	const secrets = `envFrom: [{secretRef: {name: bank}}]`
	direct := demo(t).own(
		sandbox.Workload{Name: "agent", Agent: peers.Weather(), Wrap: tap, Container: secrets, Uses: []string{"tool"}, Env: `{name: DB_URL, valueFrom: {secretKeyRef: {name: bank, key: url}}}`},
		sandbox.Workload{Name: "tool", Tool: peers.Ledger(), Wrap: tap, Container: secrets, Registered: true},
	).alone()
	direct.apply(`{apiVersion: v1, kind: Secret, metadata: {name: bank}, stringData: {url: "http://bank"}}`)
	s, _ := direct.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "/secrets") || changesCluster(r) {
			t.Errorf("it asked to %s %s", r.Method, r.URL)
		}
		server.ServeHTTP(w, r)
	})
	for _, args := range [][]string{
		{"get", "all"}, {"get", "gateway"}, {"card", "agent"}, {"verify"}, {"graph"}, {"why", "agent"}, {"network", "agent"}, {"evidence", "agent"}, {"doctor"},
		{"task", "list", "agent"}, {"mcp", "tools"}, {"mcp", "info", "tool"}, {"quarantine", "agent", "--dry-run"},
	} {
		s.run(0, args...)
	}
	for _, name := range []string{"agent", "tool"} {
		s.expect(s.json(1, "check", name), "checks[id=labels].result", "pass")
	}
	term := s.open(140, 40, "-c", "all").sees("ALL [2]").choose("agent").press("enter").sees("as served").press("esc", "d").sees("PODS", "Running")
	term.press("esc", "Y").row(`Service +agent`).press("esc", "i").sees("Its card suggests")
	term.press("esc", "/", "ctrl-u", "tool", "enter").row(`▌.* tool `).press("i").sees("close_account").press("enter").sees("CALL close_account")
}

// giving returns an agent whose card has more fields, and whose every task ends with these parts.
func giving(t testing.TB, fields, parts string) string {
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); r.Method == http.MethodGet {
			fmt.Fprintf(w, `{%s"name":"Giver","protocolVersion":"0.3.0","url":"/"}`, fields)
			return
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"t","contextId":"c","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[%s]}]}}`, parts)
	}))
}

func TestNothingThatADocumentNamesIsFetched(t *testing.T) {
	t.Parallel()
	other := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it fetched %s", r.URL) }))
	const private = "what only this machine has"
	local := "file://" + writeFile(t, "private.txt", []byte(private))
	protected := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":"ES256","kid":"k","jku":"%s/jwks","x5u":"%[1]s/chain"}`, other))
	url := giving(t,
		fmt.Sprintf(`"iconUrl":"%s/icon","documentationUrl":"%[1]s/docs","skills":[{"id":"s","inputSchema":{"$ref":"%[1]s/schema"}}],"signatures":[{"protected":%q,"signature":"AA"}],`, other, protected),
		fmt.Sprintf(`{"kind":"file","file":{"uri":"%s/file"}},{"kind":"file","file":{"uri":%q}},{"kind":"text","text":"![a picture](%[1]s/picture)"}`, other, local))
	s := offline(t).alone()
	s.run(0, "card", url).says("Giver")
	s.expect(s.json(1, "verify", url, "--jwks", fixture.Path("a2a/jwks.json")), "state", "unchecked")
	o := s.run(0, "send", url, "--data", "{}", "--skill", "s", "--save-files", "out", "-o", "json")
	o.says(other+"/file", local)
	o.omits(private)
	if saved, _ := filepath.Glob(filepath.Join(s.dir, "out", "*")); saved != nil {
		t.Errorf("it saved %v", saved)
	}
	s.open(160, 40, "inspect", url).sees("Giver").press("hi", "enter").sees("✓ completed", "a picture").lacks(private)

	moved := listen(t, http.RedirectHandler(other+"/card", http.StatusFound))
	s.run(2, "card", moved, "-H", "X-Api-Key: key-0123456789").says("another host")
}

func TestEveryWriteNeedsAYesAndReadOnlyOverrulesIt(t *testing.T) {
	t.Parallel()
	direct := demo(t).own(agent("free"), agent("held")).alone()
	direct.quarantine(0, "held")
	direct.run(0, "send", "free", "hi", "--save", "one")
	s, _ := direct.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if changesCluster(r) {
			t.Errorf("it asked to %s %s", r.Method, r.URL)
		}
		server.ServeHTTP(w, r)
	})
	for _, args := range [][]string{{"quarantine", "free", "--reason=x"}, {"release", "held"}, {"prove", "held"}, {"resync", "free"}, {"restart", "free"}, {"scale", "free", "2"}} {
		s.run(2, args...).says("add --yes")
		s.run(2, append(args, "--yes", "--readonly")...).says("read-only")
		s.open(200, 40, args...).row(s.namespace + "/" + args[1] + `.* context other\? \[y/N\]`).press("enter").exits(2)
	}
	for _, args := range [][]string{{"run"}, {"bench", "free", "hi"}, {"check", "free", "--send"}, {"task", "cancel", "free", "t"}} {
		s.run(2, append(args, "--readonly")...).says("read-only")
	}

	term := direct.open(140, 40)
	for _, c := range [][3]string{{"free", "x", "QUARANTINE"}, {"held", "ctrl-x", "RELEASE"}, {"held", "P", "PROVE"}, {"free", "o", "READ AGAIN"}, {"free", "r", "RESTART"}} {
		title := c[2] + " " + s.namespace + "/" + c[0]
		term.choose(c[0]).press(c[1]).row(title + `[ ─]+` + sandbox.Context).press("esc").lacks(title)
	}
}

func TestEveryFileThatKelpieMakesIsPrivate(t *testing.T) {
	t.Parallel()
	s, url := offline(t).alone(), giving(t, "", `{"kind":"file","file":{"name":"../outside.txt","bytes":"dGV4dA=="}}`)
	s.expect(s.json(0, "send", url, "hi", "--wire", "wire.jsonl", "--save-files", "out"), "saved", "[out/outside.txt]")
	s.must(filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != s.dir && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return err
	}))
}

// The tests of inspector/a2a and inspector/mcp have the limits of a reply and of MCP's pages.
func TestEachLimitIsNamed(t *testing.T) {
	t.Parallel()
	s := offline(t).alone()
	serving := func(text string) string {
		return listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }))
	}
	s.run(2, "card", serving(strings.Repeat(" ", 4<<20+1))).says("limit of 4 MiB")
	s.run(1, "card", serving(strings.Repeat("[", 1002)+strings.Repeat("]", 1002))).says("limit of 1000 levels")

	var pages atomic.Int64
	endless := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"supportedInterfaces":[{"url":"/","protocolBinding":"HTTP+JSON"}],"tasks":[],"nextPageToken":"%d"}`, pages.Add(1))
	}))
	s.try("task", "list", endless, "--timeout", "0").says("more pages than the limit of 1000")

	cluster := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); !strings.HasSuffix(r.URL.Path, "/deployments") {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		fmt.Fprint(w, `{"apiVersion":"apps/v1","kind":"DeploymentList","metadata":{"continue":"more"},"items":[]}`)
	}))
	s.at(cluster).try("get", "all", "-n", "team1", "--timeout", "0").says("limit of 1000 pages")

	tools := peers.Forecast()
	huge := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte("tools/call")) {
			tools.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: ", strings.Repeat("x", 10<<20+1))
	}))
	s.run(2, "mcp", "call", huge+"/mcp", "list_cities").says("limit of 10 MiB")
}

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// padding makes each write longer than the one block that a full disk has left.
var padding = strings.Repeat("word ", 300)

// store is one kind of file that kelpie keeps for its user.
type store struct {
	*site
	folder string
	add    func(entry string) []string // the command that stores it
	has    func(entries ...string)     // checks that kelpie still reads them
	reuse  *atomic.Bool                // of a login: its issuer honours a refresh token more than once
}

// everyStore runs a test on each kind. answer is called before a server gives the reply that is to be stored.
func everyStore(t *testing.T, test func(t *testing.T, start func(answer func()) store)) {
	for name, kind := range map[string]func(*site, func()) store{"history": pastCalls, "requests": savedRequests, "pins": pinnedTools, "login": rotatingLogin} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(answer func()) store { return kind(offline(t).alone(), answer) })
		})
	}
}

func (s *site) answering(answer func()) string {
	agent := &peers.Agent{Answer: func(r *peers.Reply) { answer(); r.Say("yes") }}
	return listen(s.t, agent.Handler(agent.Card("/")))
}

func pastCalls(s *site, answer func()) store {
	url := s.answering(answer)
	return store{s, ".local/state/kelpie/history/*", func(entry string) []string { return []string{"send", url, entry + padding} }, func(entries ...string) {
		o := s.run(0, "history", url, "-o", "json")
		o.says(entries...)
		o.omits("left out")
	}, nil}
}

func savedRequests(s *site, answer func()) store {
	url, quick := s.answering(answer), s.answering(func() {})
	return store{s, ".", func(entry string) []string { return []string{"send", url, padding, "--no-history", "--save", entry} }, func(entries ...string) {
		s.run(0, "run", "--target", quick, "--no-history").says(entries...)
	}, nil}
}

func pinnedTools(s *site, answer func()) store {
	tools := peers.Counter(1, padding, new(atomic.Int64))
	url := listen(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("tools/list")) {
			answer()
		}
		r.URL.Path = "/mcp" // each entry is a server at a path of its own
		tools.ServeHTTP(w, r)
	}))
	return store{s, ".", func(entry string) []string { return []string{"mcp", "tools", url + "/" + entry, "--pin", "pins.json"} }, func(entries ...string) {
		for _, entry := range entries {
			s.run(0, "mcp", "tools", url+"/"+entry, "--diff", "pins.json").omits("Compared with")
		}
	}, nil}
}

// loginFile returns where the login for a URL is kept, in a folder that exists.
func (s *site) loginFile(url string) string {
	folder := filepath.Join(s.dir, ".local/state/kelpie/tokens")
	s.must(os.MkdirAll(folder, 0o700))
	return filepath.Join(folder, filepath.Base(auth.StoreOf(url, url).Path))
}

// rotatingLogin has an issuer whose tokens are due for a refresh at once, and which ends a login whose refresh token is used twice.
func rotatingLogin(s *site, answer func()) store {
	var turn atomic.Int64
	var reuse atomic.Bool
	url := listen(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := r.FormValue("refresh_token")
		answer()
		if w.Header().Set("Content-Type", "application/json"); sent != fmt.Sprint(turn.Load()) && !reuse.Load() {
			turn.Store(-1)
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"refresh_token":"%d","expires_in":-1}`, "fresh "+padding, turn.Add(1))
	}))
	s.must(os.WriteFile(s.loginFile(url), fmt.Appendf(nil, `{"version":1,"tokenUrl":%q,"accessToken":"old","refreshToken":"0","expiry":"2020-01-01T00:00:00Z"}`, url), 0o600))
	refresh := []string{"token", url, "--raw"}
	return store{s, ".local/state/kelpie/tokens", func(string) []string { return refresh }, func(...string) { s.run(0, refresh...).says("fresh") }, &reuse}
}

// files returns the text of each file in the store's folder, hidden ones too.
func (s store) files() map[string]string {
	paths, _ := filepath.Glob(filepath.Join(s.dir, s.folder, "*"))
	files := map[string]string{}
	for _, path := range paths {
		text, _ := os.ReadFile(path) // it may just have been renamed
		files[filepath.Base(path)] = string(text)
	}
	return files
}

// tidy checks that the folder has only the store's own files, and that they are private.
func (s store) tidy() {
	s.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(s.dir, s.folder, "*"))
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || info.Name()[0] == '.' || info.Mode().Perm() != 0o600 {
			s.t.Errorf("%s is left, or is not private: %v", path, err)
		}
	}
}

func TestKelpiesThatStoreAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	everyStore(t, func(t *testing.T, start func(func()) store) {
		entries := strings.Fields("alpha bravo charlie delta echo foxtrot golf hotel")
		var waiting atomic.Int64
		all := make(chan struct{})
		s := start(func() {
			// All get their replies at once, but for a refresh, at which they must take turns.
			if waiting.Add(1) == int64(len(entries)) {
				close(all)
			} else if !strings.HasSuffix(t.Name(), "login") {
				<-all
			}
		})
		var group sync.WaitGroup
		for _, entry := range entries {
			group.Go(func() {
				if err := s.try(s.add(entry)...).check(0); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		s.has(entries...)
		s.tidy()
	})
}

func TestAFullDiskLosesNothingThatWasStored(t *testing.T) {
	t.Parallel()
	everyStore(t, func(t *testing.T, start func(func()) store) {
		s := start(func() {})
		s.run(0, s.add("before")...)
		before, cmd := s.files(), s.command(s.add("unlucky")...)
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1; exec "$@"`, "sh"}, cmd.Args...)
		output, _ := cmd.CombinedOutput()
		// A task that has run does not fail for its history.
		code := map[bool]int{false: 2}[strings.HasSuffix(t.Name(), "history")]
		o := outcome{t: t, args: cmd.Args, stdout: string(output), code: cmd.ProcessState.ExitCode()}
		o.says("file too large")
		if err := o.check(code); err != nil || !maps.Equal(s.files(), before) {
			t.Errorf("the folder has %v: %v", slices.Collect(maps.Keys(s.files())), err)
		}
		s.run(0, s.add("after")...)
		s.has("before", "after")
	})
}

func TestAKillWhileStoringLosesNothingThatWasStored(t *testing.T) {
	t.Parallel()
	everyStore(t, func(t *testing.T, start func(func()) store) {
		s := start(func() {})
		if s.reuse != nil { // between the issuer's answer and the disk, nothing can save a token that rotates
			s.reuse.Store(true)
		}
		s.run(0, s.add("before")...)
		for i := range 3 {
			cmd, before := s.command(s.add(fmt.Sprint("victim-", i))...), s.files()
			s.must(cmd.Start())
			ended := make(chan bool, 1)
			go func() { ended <- cmd.Wait() == nil }()
			for len(ended) == 0 {
				files := s.files()
				if maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "lock") }); !maps.Equal(files, before) {
					_ = cmd.Process.Kill() // it may have ended
					break
				}
			}
			t.Logf("victim %d got to its end: %t", i, <-ended)
			s.run(0, s.add(fmt.Sprint("after-", i))...)
		}
		s.has("before", "after-0", "after-2")
	})
}

func TestWhatAKilledKelpieLeftGoesWithTheNextChange(t *testing.T) {
	t.Parallel()
	s := rotatingLogin(offline(t).alone(), func() {})
	url := s.add("")[1]
	folder, name := filepath.Split(s.loginFile(url))
	for _, next := range [][]string{s.add(""), {"logout", url}} {
		for _, left := range []string{"lock", "new"} {
			s.must(os.WriteFile(folder+"."+name+".kelpie-"+left, []byte(`{"version":1,"refreshToken":"0`), 0o600))
		}
		s.run(0, next...)
		s.tidy()
	}
}

func TestAFileOfANewerKelpieIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s, newer := offline(t).alone(), map[string]string{}
	var runs atomic.Int64
	agent, tool := s.answering(func() { runs.Add(1) }), listen(t, peers.Maps())+"/mcp"
	s.run(0, "send", agent, "first")
	past, _ := filepath.Glob(filepath.Join(s.dir, ".local/state/kelpie/history/*/*.json"))
	for path, sample := range map[string]string{
		past[0]: "history-1.json", s.loginFile(agent): "login-1.json", filepath.Join(s.dir, "pins.json"): "pins-1.json", filepath.Join(s.dir, "kelpie-requests.yaml"): "requests-1.yaml",
	} {
		// A later format may also give a field another type.
		newer[path] = strings.NewReplacer(`"version":1`, `"version":2`, `"version": 1`, `"version": 2`, "version: 1", "version: 2\nmore: {}", `"for": "prod"`, `"for": ["prod"]`, `"tookMs":1`, `"tookMs":"1"`).
			Replace(string(fixture.Read(t, "formats/"+sample)))
		s.must(os.WriteFile(path, []byte(newer[path]), 0o600))
	}
	mux := http.NewServeMux()
	issuer := peers.NewIssuer(listen(t, mux))
	mux.Handle("/", issuer)
	for _, args := range [][]string{
		{"run"}, {"send", agent, "unsent", "--save", "one"}, {"mcp", "tools", tool, "--pin", "pins.json"}, {"mcp", "tools", tool, "--diff", "pins.json"},
		{"token", agent}, {"login", agent, "--issuer", issuer.URL},
	} {
		s.run(2, args...).says("needs a newer kelpie")
	}
	s.run(0, "send", agent, "second")
	s.run(0, "history", agent).says("second", "a newer kelpie wrote it")
	for path, want := range newer {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is now %s", path, got)
		}
	}
	if runs.Load() != 2 {
		t.Errorf("the agent ran %d times", runs.Load())
	}
	s.run(0, "logout", agent).says("Logged out", "may still honour a copy")
}

func TestARecordOfANewerKelpieIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""))
	s.quarantine(0, "w")
	s.patch(kube.NetworkPolicies, "kelpie-w", `{"metadata":{"annotations":{"kelpie/format":"2","kelpie/undo":"[]"}}}`)
	policy, workload := s.object(kube.NetworkPolicies, "kelpie-w"), s.object(kube.Deployments, "w")
	for _, args := range [][]string{{"quarantine", "w", "--stop", "--force", "--reason", "again", "--yes"}, {"release", "w", "--yes"}} {
		s.run(2, args...).says("upgrade kelpie")
	}
	s.expect(s.object(kube.NetworkPolicies, "kelpie-w"), "", policy.String())
	s.expect(s.object(kube.Deployments, "w"), "spec", workload.at("spec").String(), "metadata.annotations", workload.at("metadata.annotations").String())
}

func TestOnlyAnOrdinaryFileIsReplaced(t *testing.T) {
	t.Parallel()
	s, url := offline(t).alone(), listen(t, peers.Maps())+"/mcp"
	pipe, link, shared := filepath.Join(s.dir, "pipe"), filepath.Join(s.dir, "link"), filepath.Join(s.dir, "shared")
	s.must(errors.Join(syscall.Mkfifo(pipe, 0o600), os.WriteFile(shared, nil, 0o600), os.Chmod(shared, 0o664), os.Symlink(shared, link)))
	s.run(2, "mcp", "tools", url, "--pin", pipe).says("not an ordinary file")
	s.run(0, "mcp", "tools", url, "--pin", link)
	if info, _ := os.Lstat(link); info.Mode().Type() != fs.ModeSymlink || !strings.Contains(s.read("shared"), "distance") {
		t.Error("the link was replaced, and not its target")
	}
	if info, _ := os.Stat(shared); info.Mode() != 0o664 {
		t.Errorf("the mode is now %s", info.Mode())
	}
}

package e2e

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

// peer returns the command for node or python, in the folder of the servers that they run.
func peer(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	const why = "needs `make peers`"
	cmd := exec.CommandContext(t.Context(), fixture.Optional(t, "bin/peers/bin/"+program, why), args...)
	cmd.Dir = filepath.Dir(fixture.Optional(t, "e2e/sdks/node_modules", why))
	return cmd
}

// listening starts a server, and returns the URL that it announces.
func listening(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said = append(said, lines.Text()) {
		if address, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			go io.Copy(io.Discard, stderr) //nolint:errcheck // it ends with the server
			return address
		}
	}
	t.Fatalf("%s did not start:\n%s", cmd, strings.Join(said, "\n"))
	return ""
}

func everything(t testing.TB, transport string) string {
	t.Helper()
	cmd := peer(t, "node", "--import", "./loopback.mjs", "node_modules/.bin/mcp-server-everything", transport)
	cmd.Env = []string{"PORT=0"}
	return listening(t, cmd) + map[string]string{"sse": "/sse", "streamableHttp": "/mcp"}[transport]
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	for transport, want := range map[string]string{"streamableHttp": "streamable HTTP", "sse": "SSE"} {
		s, url := offline(t).alone(), everything(t, transport)
		s.expect(s.json(0, "mcp", "info", url), "revision", "2025-11-25", "transport", want, "instructions", "~Everything", "capabilities.tools.listChanged", "true")
		for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18"} {
			s.expect(s.json(0, "mcp", "info", url, "--revision", revision), "revision", revision)
			s.run(0, "mcp", "call", url, "get-sum", "a=2", "b=0.5", "--revision", revision).says("2.5")
		}
		// It adds a tool for each capability that its client advertises.
		if names := s.json(0, "mcp", "tools", url).at("*.name").String(); !strings.Contains(names, "echo") || regexp.MustCompile("roots|sampling|elicitation").MatchString(names) {
			t.Errorf("the tools are %s", names)
		}
		s.run(0, "mcp", "call", url, "trigger-long-running-operation", "duration=0.1", "steps=2").says("2/2", "completed")
		s.run(0, "mcp", "call", url, "trigger-elicitation-request", "--answer", `{"name":"A. Tester"}`).says("Answered: accept", "A. Tester")
		s.expect(s.json(0, "mcp", "call", url, "get-structured-content", "location=Chicago"), "structuredContent.temperature", "36")
		s.run(1, "mcp", "call", url, "get-structured-content", "location=Oslo").says("! The arguments", "reports an error")
		s.run(0, "mcp", "call", url, "get-resource-links", "count=1").says("[link: ")
		if s.run(0, "mcp", "call", url, "get-tiny-image", "--save-files", "."); !strings.HasPrefix(s.read("*.png"), "\x89PNG") {
			t.Error("the image is not saved whole")
		}
		s.run(0, "mcp", "read", url, s.json(0, "mcp", "resources", url).at("0.uri").String()).says("#")
		s.run(0, "mcp", "read", url, s.json(0, "mcp", "templates", url).at("0.uriTemplate").String(), "resourceId=7").says("Resource 7")
		s.run(0, "mcp", "prompt", url, "args-prompt", "city=Oslo").says("user: ", "Oslo")
		s.expect(s.json(0, "mcp", "complete", url, "completable-prompt", "department=En"), "", "[Engineering]")

		term := s.open(140, 40, "inspect", url).sees(want, "echo").press("/get-sum", "enter", "enter").sees("CALL get-sum").press("2", "tab", "3", "enter").sees("✓ result", "is 5")
		if screen := term.screen(); strings.Contains(screen, "flagged") {
			t.Errorf("a correct server is flagged:\n%s", screen)
		}
	}
}

func TestThePythonServer(t *testing.T) {
	t.Parallel()
	s, url := offline(t).alone(), listening(t, peer(t, "python", "server.py"))+"/mcp"
	const order = `{"item":"007","count":9007199254740993,"note":null}`
	s.expect(s.json(0, "mcp", "call", url, "order", "order="+order), "structuredContent", "map[count:9007199254740993 item:007 note:<nil> size:small]")
	s.run(0, "mcp", "call", url, "order", "order="+order).says("info  taking the order")
	s.open(80, 24, "mcp", "call", url, "stall").sees("1/2 half way").press("ctrl-c").exits(2)
	s.eventually([]string{"mcp", "read", url, "notes://stalls"}, "contents.0.text", "stopped")
	s.run(0, "mcp", "call", url, "ask", "--answer", `{"sure":true}`).says("accept sure=True")
	s.run(0, "mcp", "call", url, "ask", "--answer", "decline").says("decline")
	s.run(0, "mcp", "read", url, "notes://{name}", "name=tides").says("A note on tides.")
	s.run(2, "mcp", "tools", url, "-H", "Host: python-mcp:8000").says("421")
	s.open(120, 30, "inspect", url).sees("order").press("/order", "enter", "enter").sees("item*", "count*").press("tab", "tea", "tab", "2", "tab", "l", "enter", "tab", "enter").
		sees("✓ result", `"size": "large"`, "taking the order")
}

func TestTheGoServerOf2026(t *testing.T) {
	t.Parallel()
	s := offline(t).alone()
	path := filepath.Join(s.dir, "everything-server")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(errors.Join(err, free.Close()))
	server, url := exec.CommandContext(t.Context(), path, "-http", free.Addr().String()), "http://"+free.Addr().String()+"/mcp"
	s.must(server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	s.eventually([]string{"mcp", "info", url}, "revision", "2026-07-28")
	s.run(0, "mcp", "call", url, "test_multiple_content_types").says("image/png", "test://")
	s.run(0, "mcp", "call", url, "test_audio_content", "--save-files", ".").says("Saved ", ".wav")
	s.run(0, "mcp", "call", url, "test_tool_with_progress").says("100/100")
	s.run(0, "mcp", "call", url, "test_logging_tool").says("info")
	s.run(1, "mcp", "call", url, "test_error_handling")
	s.run(0, "mcp", "call", url, "test_x_mcp_header", "region=eu-north").says("eu-north")
	s.run(2, "mcp", "call", url, "test_input_required_result_elicitation").says("--answer")
	s.run(0, "mcp", "call", url, "test_input_required_result_elicitation", "--answer", `{"name":"A. Tester"}`).says("A. Tester")
	s.run(2, "mcp", "call", url, "test_input_required_result_sampling", "--answer", "decline").says("protocol error")
	s.run(0, "mcp", "prompt", url, "test_prompt_with_arguments", "arg1=a", "arg2=b").says("user: ")

	term := s.open(140, 40, "inspect", url).sees("2026-07-28", "tools·28")
	term.press("/result_elicitation", "enter", "enter", "enter", "tab", "enter").sees("It asks:").press("A. Tester", "enter").sees("✓ result", "A. Tester")
	term.press("esc", "/", "ctrl-u", "trigger_tool", "enter", "enter", "enter", "tab", "enter").sees("✓ result").press("esc").sees("1 tool changed")
}

func TestTheConformanceSuite(t *testing.T) {
	t.Parallel()
	oauth := strings.Fields(`metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd scope-from-www-authenticate scope-from-scopes-supported
		scope-omitted-when-undefined scope-step-up scope-retry-limit token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none pre-registration
		2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback resource-mismatch offline-access-scope offline-access-not-supported authorization-server-migration
		iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized metadata-issuer-mismatch`)
	for scenario := range strings.FieldsSeq("auth/" + strings.Join(oauth, " auth/") + ` initialize tools_call elicitation-sep1034-client-defaults sse-retry request-metadata sep-2322-client-request-state
		http-standard-headers http-custom-headers http-invalid-tool-headers json-schema-ref-no-deref json-schema-2020-12-preservation`) {
		cmd := peer(t, "node", "--import", "./loopback.mjs", "node_modules/.bin/conformance", "client", "--scenario", scenario)
		cmd.Args, cmd.Env = append(cmd.Args, "--command", cmd.Path+" conformance.mjs "+binary), []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
		if output, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`).Match(output) {
			t.Errorf("%s: %v\n%s", scenario, err, output)
		}
	}
}

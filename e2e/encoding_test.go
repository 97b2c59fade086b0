package e2e

import "testing"

func TestTextInAnotherEncodingIsNotSentGarbled(t *testing.T) {
	const latin1 = "{\"city\": \"Z\xfcrich\"}"
	s, peer := offline(t).alone(), replyOf(100, `{"content":[{"type":"text","text":"@"}]}`, "x")(t)
	file := writeFile(t, "city.json", []byte(latin1))
	s.run(2, "send", peer, "--data", "@"+file).says("city.json is not UTF-8")
	s.run(2, "mcp", "call", peer, "t", "--args", "@"+file).says("city.json is not UTF-8")
	s.feed(latin1, "send", peer, "-").says("stdin is not UTF-8")
}

package shell

import (
	"os"
	"testing"
)

func TestTheKeyAfterAShellGoesToTheConsole(t *testing.T) {
	terminal, keyboard, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer keyboard.Close()
	key := make([]byte, 1)
	for range 2000 {
		keys, release, err := borrow(terminal)
		if err != nil {
			t.Fatal(err)
		}
		keyboard.WriteString("a")
		if _, err := keys.Read(key); err != nil || key[0] != 'a' {
			t.Fatalf("the shell got %q, %v", key, err)
		}
		release()
		keyboard.WriteString("b")
		keyboard.WriteString("c")
		for _, want := range []byte("bc") {
			if _, err := terminal.Read(key); err != nil || key[0] != want {
				t.Fatalf("the console got %q for %q, %v", key, want, err)
			}
		}
	}
}

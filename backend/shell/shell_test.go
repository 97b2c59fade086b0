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
	press := func(keys string) {
		if _, err := keyboard.WriteString(keys); err != nil {
			t.Fatal(err)
		}
	}
	key := make([]byte, 1)
	for range 2000 {
		keys, release, err := borrow(terminal)
		if err != nil {
			t.Fatal(err)
		}
		press("a")
		if _, err := keys.Read(key); err != nil || key[0] != 'a' {
			t.Fatalf("the shell got %q, %v", key, err)
		}
		release()
		press("bc")
		for _, want := range []byte("bc") {
			if _, err := terminal.Read(key); err != nil || key[0] != want {
				t.Fatalf("the console got %q for %q, %v", key, want, err)
			}
		}
	}
}

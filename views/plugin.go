package views

import (
	"fmt"
	"io"

	"github.com/kelpie-tui/kelpie/ui"
)

// mindPlugin lends the terminal to the kubeconfig's credential plugin whenever that seems to wait for the user.
func (c *console) mindPlugin() {
	plugin := c.cluster.Plugin
	ui.Go(c.App, func() (none struct{}, _ error) { return none, plugin.AwaitPrompt(c.ctx) }, func(_ struct{}, err error) {
		if err != nil {
			return
		}
		c.Lend(func(_ io.Reader, stdout io.Writer) error {
			fmt.Fprintln(stdout, "kelpie: the kubeconfig's credential plugin is running. The console comes back when it is done.")
			plugin.Attend(c.ctx, stdout)
			return nil
		}, func(error) { c.mindPlugin() })
	})
}

// Command table turns the output of go test -bench into one table. It passes its input on to stderr, as progress.
package main

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
)

func main() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WHAT\tKELPIE\tAGAINST\tRATIO\tGOAL\t")
	failed := false
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Fprintln(os.Stderr, lines.Text())
		fields := strings.Fields(lines.Text())
		if failed = failed || strings.HasPrefix(lines.Text(), "FAIL"); len(fields) >= 4 && strings.HasPrefix(fields[0], "Benchmark") {
			fmt.Fprintln(table, row(fields[0], fields[2:]))
		}
	}
	if table.Flush() != nil || failed {
		os.Exit(1)
	}
}

// row takes values and units in turn. The units against and goal make it a comparison with the first value.
func row(name string, pairs []string) string {
	var figures []string
	var first, against, goal float64
	for i := 0; i+1 < len(pairs); i += 2 {
		value, _ := strconv.ParseFloat(pairs[i], 64) // the testing package wrote it
		switch unit := pairs[i+1]; unit {
		case "against":
			against = value
		case "goal":
			goal = value
		case "ns/op":
			value, unit = value/1e6, "ms"
			fallthrough
		default:
			if figures = append(figures, round(value)+" "+unit); i == 0 {
				first = value
			}
		}
	}
	name = strings.NewReplacer("_", " ", "/", ", ").Replace(regexp.MustCompile(`^Benchmark|-\d+$`).ReplaceAllString(name, ""))
	cells := []string{name, strings.Join(figures, ", "), "", "", "", ""}
	if against > 0 {
		cells[2], cells[3] = round(against), fmt.Sprintf("%.3f", first/against)
	}
	if goal > 0 {
		if cells[4] = fmt.Sprintf("≤ %.3g", goal); first > goal*against {
			cells[5] = "missed"
		}
	}
	return strings.Join(cells, "\t")
}

func round(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

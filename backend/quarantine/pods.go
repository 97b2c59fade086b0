package quarantine

import (
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

func where(pods []*fleet.Pod, keep func(*fleet.Pod) bool) []*fleet.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *fleet.Pod) bool { return !keep(p) })
}

func unfinished(p *fleet.Pod) bool { return !p.Finished }

func stray(p *fleet.Pod) bool { return p.Stray }

// liveNames names the pods that have a network now.
func liveNames(pods []*fleet.Pod) (names []string) {
	for _, pod := range where(pods, unfinished) {
		names = append(names, pod.Name)
	}
	return names
}

// networks returns those same pods as policies see them.
func networks(pods []*fleet.Pod) (all []netpol.Pod) {
	for _, pod := range where(pods, unfinished) {
		all = append(all, pod.Pod)
	}
	return all
}

package netpol_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/netpol/netpoltest"
)

// policies reads lines such as "NetworkPolicy: {podSelector: {}}". The NetworkPolicies are in namespace a.
func policies(t *testing.T, lines ...string) *netpol.Set {
	t.Helper()
	set := new(netpol.Set)
	for i, line := range lines {
		kind, text, _ := strings.Cut(line, ": ")
		name := fmt.Sprint("p", i)
		var err error
		if kind == "NetworkPolicy" {
			policy := new(networkingv1.NetworkPolicy)
			policy.Namespace, policy.Name, err = "a", name, yaml.UnmarshalStrict([]byte(text), &policy.Spec)
			set.Add(netpol.FromNetworkPolicy(policy))
		} else {
			var spec netpol.AdminSpec
			err = yaml.UnmarshalStrict([]byte(text), &spec)
			set.Add(netpol.FromAdminPolicy(kind, name, spec))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return set
}

var web = netpol.Pod{Namespace: "a", Labels: map[string]string{"role": "a"}, Ports: []netpol.Port{{Protocol: "TCP", First: 8000, Last: 8000, Name: "http"}}}

const (
	denyAll   = "NetworkPolicy: {podSelector: {}, policyTypes: [Ingress, Egress]}"
	allowAll  = "NetworkPolicy: {podSelector: {}, ingress: [{}], egress: [{}]}"
	everyone  = "subject: {namespaces: {}}"
	denyRules = "ingress: [{action: Deny, from: [{namespaces: {}}]}], egress: [{action: Deny, to: [{networks: [0.0.0.0/0, '::/0']}]}]"
	adminDeny = "ClusterNetworkPolicy: {tier: Admin, priority: 5, " + everyone + ", " + denyRules + "}"
	allowDNS  = everyone + ", egress: [{action: Allow, to: [{namespaces: {}}], ports: [{portNumber: {protocol: UDP, port: 53}}]}]"
	dns       = "egress to all pods in any namespace on UDP 53"
)

func TestReach(t *testing.T) {
	anywhere := []string{"ingress from anywhere", "egress to anywhere"}
	for name, c := range map[string]struct {
		policies []string
		allowed  []string
		open     bool
	}{
		"no policy":                  {nil, anywhere, true},
		"a deny-all":                 {[]string{denyAll}, nil, false},
		"policies only add":          {[]string{denyAll, allowAll}, anywhere, true},
		"types default to ingress":   {[]string{"NetworkPolicy: {podSelector: {}}"}, anywhere[1:], false},
		"rules of a type not named":  {[]string{"NetworkPolicy: {podSelector: {}, policyTypes: [Egress], ingress: [{ports: [{port: 1}]}]}"}, anywhere[:1], false},
		"another pod's policy":       {[]string{"NetworkPolicy: {podSelector: {matchExpressions: [{key: role, operator: NotIn, values: [a]}]}}"}, anywhere, true},
		"blocks, ranges and names":   {[]string{denyAll, "NetworkPolicy: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 80, endPort: 90}, {port: http}]}]}"}, []string{"egress to 10.0.0.0/8 except 10.1.0.0/16 on TCP 80-90 and the port named http"}, false},
		"the mesh's port":            {[]string{denyAll, "NetworkPolicy: {podSelector: {}, ingress: [{ports: [{port: 15008}]}]}"}, []string{"ingress from anywhere on TCP 15008 (in an ambient mesh, 15008 carries every port)"}, false},
		"admins can deny only pods":  {[]string{allowAll, adminDeny}, []string{"ingress from anywhere outside the pod network"}, false},
		"one family is not all":      {[]string{denyAll, "NetworkPolicy: {podSelector: {}, egress: [{}]}", strings.Replace(adminDeny, ", '::/0'", "", 1)}, anywhere[1:], false},
		"an admin allow overrules":   {[]string{denyAll, "AdminNetworkPolicy: {priority: 9, " + allowDNS + "}"}, []string{dns}, false},
		"unless a deny comes first":  {[]string{denyAll, "AdminNetworkPolicy: {priority: 9, " + allowDNS + "}", adminDeny}, nil, false},
		"a tie may go either way":    {[]string{denyAll, adminDeny, "AdminNetworkPolicy: {priority: 5, " + allowDNS + "}"}, []string{dns}, false},
		"a pass skips later denials": {[]string{denyAll, "NetworkPolicy: {podSelector: {}, egress: [{}]}", adminDeny, "AdminNetworkPolicy: {priority: 1, " + everyone + ", egress: [{action: Pass, to: [{namespaces: {}}]}]}"}, anywhere[1:], false},
		"the baseline comes last":    {[]string{denyAll, "ClusterNetworkPolicy: {tier: Baseline, " + allowDNS + "}"}, nil, false},
		"and decides what is left":   {[]string{"BaselineAdminNetworkPolicy: {" + everyone + ", " + denyRules + "}"}, []string{"ingress from anywhere outside the pod network"}, false},
		"an unread namespace allows": {[]string{denyAll, "AdminNetworkPolicy: {" + strings.Replace(allowDNS, "{namespaces: {}}", "{namespaces: {matchLabels: {t: x}}}", 1) + "}"}, []string{dns}, false},
		"and never denies":           {[]string{strings.Replace(adminDeny, "{namespaces: {}}", "{namespaces: {matchLabels: {t: x}}}", 1)}, anywhere, false},
	} {
		reach := policies(t, c.policies...).Reach(web)
		var allowed []string
		for _, a := range reach.Allowed {
			allowed = append(allowed, strings.TrimSuffix(a.String(), ", "+a.Cause()))
		}
		if !slices.Equal(allowed, c.allowed) || reach.Open != c.open {
			t.Errorf("%s: allowed %q, open %t; want %q, %t", name, allowed, reach.Open, c.allowed, c.open)
		}
	}
}

func TestNoPolicyReachesTheHostsNetwork(t *testing.T) {
	pod := web
	pod.HostNetwork = true
	if reach := policies(t, denyAll, adminDeny).Reach(pod); !reach.Open || !reach.HostNetwork {
		t.Errorf("got %+v", reach)
	}
}

func TestPortsByNameAndByProtocol(t *testing.T) {
	for _, set := range []*netpol.Set{
		policies(t, "NetworkPolicy: {podSelector: {}, ingress: [{ports: [{port: http}]}]}"),
		policies(t, denyAll, "ClusterNetworkPolicy: {"+everyone+", ingress: [{action: Accept, from: [{namespaces: {}}], protocols: [{tcp: {destinationPort: {range: {start: 7000, end: 8000}}}}]}]}"),
	} {
		for _, c := range []struct {
			protocol string
			port     int32
			want     bool
		}{{"TCP", 8000, true}, {"TCP", 8001, false}, {"UDP", 8000, false}} {
			if got, _ := set.Admits(netpol.Ingress, netpol.Pod{Namespace: "b"}, web, c.protocol, c.port); got != c.want {
				t.Errorf("%+v: got %t", c, got)
			}
		}
	}
}

// Reach may list too much, but a connection that passes must be on the list, or a leak would read as a quarantine.
func TestReachMissesNoConnection(t *testing.T) {
	var pods []netpol.Pod
	for i, labels := range []map[string]string{{"role": "a"}, {"role": "b"}, {"role": "a"}, nil} {
		pods = append(pods, netpol.Pod{Namespace: []string{"a", "b"}[i/2], Labels: labels, IP: netip.AddrFrom4([4]byte{10, 244, 0, byte(i + 2)})})
	}
	closed := 0
	for seed := range uint64(2000) {
		r, set := rand.New(rand.NewPCG(seed, 1)), new(netpol.Set)
		set.SetNamespace("a", map[string]string{"team": "a"})
		set.SetNamespace("b", map[string]string{"team": "b"})
		for _, policy := range netpoltest.Policies(r, pods) {
			set.Add(netpol.FromNetworkPolicy(policy))
		}
		for i := range r.IntN(4) {
			peer := func() netpol.AdminPeer { return netpol.AdminPeer{Namespaces: netpoltest.Selector(r, "team")} }
			rule := func() []netpol.AdminRule {
				to := [][]netpol.AdminPeer{{peer()}, {{Networks: []string{"0.0.0.0/0", "::/0"}}}}[r.IntN(2)]
				return []netpol.AdminRule{{Action: []string{"Accept", "Deny", "Deny", "Pass"}[r.IntN(4)], To: to}}
			}
			spec := netpol.AdminSpec{Tier: []string{"Admin", "Baseline"}[r.IntN(2)], Priority: r.IntN(3), Subject: peer(), Ingress: rule(), Egress: append(rule(), rule()...)}
			set.Add(netpol.FromAdminPolicy("ClusterNetworkPolicy", fmt.Sprint(i), spec))
		}
		pod, reach := pods[0], set.Reach(pods[0])
		for _, d := range netpol.Directions {
			if !slices.ContainsFunc(reach.Allowed, func(a netpol.Allowance) bool { return a.Direction == d }) {
				closed++
			}
			for _, other := range pods[1:] {
				from, to := other, pod
				if d == netpol.Egress {
					from, to = pod, other
				}
				admitted, by := set.Admits(d, from, to, "TCP", netpoltest.Ports[0])
				listed := slices.ContainsFunc(reach.Allowed, func(a netpol.Allowance) bool { return a.Direction == d && a.Policy == by })
				if admitted && !listed || reach.Open && !admitted {
					t.Fatalf("seed %d: %s with %v is admitted: %t (by %v), but Reach has %v", seed, d, other, admitted, by, reach)
				}
			}
		}
	}
	if closed < 200 {
		t.Errorf("only %d directions were closed, which shows little", closed)
	}
}

func TestRemove(t *testing.T) {
	set := policies(t, "NetworkPolicy: {podSelector: {matchLabels: {role: a}}}", adminDeny)
	for _, p := range set.Selecting(web) {
		set.Remove(p)
	}
	if left := set.Selecting(web); left != nil || set.Find("a", "p0") != nil {
		t.Errorf("left: %v", left)
	}
}

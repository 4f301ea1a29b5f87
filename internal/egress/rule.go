package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
)

// local has the addresses that lead to the operator's own pod, to its node, or to the credentials of its node.
var local = prefixes(
	"0.0.0.0/8",      // unspecified, which Linux takes for loopback
	"127.0.0.0/8",    // loopback
	"169.254.0.0/16", // link-local, where most clouds have their metadata
	"::/96",          // unspecified, loopback, and the obsolete way to write IPv4 in IPv6
	"fe80::/10",      // link-local

	// These metadata services are not link-local.
	"100.100.100.200/32",     // Alibaba Cloud
	"168.63.129.16/32",       // Azure
	"192.0.0.192/32",         // Oracle Cloud
	"fd00:42::42/128",        // Scaleway
	"fd00:c1::a9fe:a9fe/128", // Oracle Cloud
	"fd00:ec2::/32",          // AWS, with the pod identities of EKS
	"fd00:a9fe:a9fe::1/128",  // Akamai
	"fd20:ce::254/128",       // Google Cloud
)

// nat64 has the addresses that a gateway translates into the IPv4 address in their last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func prefixes(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// RefusedError says that no connection was made, because the address is local to the operator's pod or node, or is a metadata service.
type RefusedError struct{ Target string }

func (e *RefusedError) Error() string {
	return "the operator does not connect to " + e.Target + ", which is a local address, unless its flag --allow-local-addresses has it"
}

// Rule refuses the local addresses, apart from those that it lists. The zero Rule refuses them all.
type Rule struct{ Allowed []netip.Prefix }

// ParseRule reads a list of the CIDRs and single addresses to allow.
func ParseRule(allowed []string) (Rule, error) {
	var rule Rule
	for _, text := range allowed {
		prefix, err := parsePrefix(strings.TrimSpace(text))
		if err != nil {
			return Rule{}, fmt.Errorf("%q is no CIDR or address, such as 127.0.0.0/8 or ::1", text)
		}
		rule.Allowed = append(rule.Allowed, prefix)
	}
	return rule, nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return netip.ParsePrefix(text)
	}
	address = destination(address)
	return address.Prefix(address.BitLen())
}

// check returns a RefusedError for an address that is local and not allowed.
func (r Rule) check(address netip.Addr) error {
	address = destination(address)
	hasIt := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	if slices.ContainsFunc(local, hasIt) && !slices.ContainsFunc(r.Allowed, hasIt) {
		return &RefusedError{Target: address.String()}
	}
	return nil
}

// control is the Control function of a net.Dialer, which calls it just before it connects to an address.
// Checking at that point keeps a name from resolving to one address for the check, and to another for the connection.
func (r Rule) control(_, hostPort string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(hostPort)
	if err != nil {
		// This happens for a port without a host, such as ":80", which means this machine.
		return &RefusedError{Target: hostPort}
	}
	return r.check(target.Addr())
}

// destination returns the address that a connection really goes to. It unwraps an IPv4 address that is written as IPv6,
// and drops a zone such as %eth0, because a netip.Prefix would not match either form.
func destination(address netip.Addr) netip.Addr {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		bytes := address.As16()
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return address
}

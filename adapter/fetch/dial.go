package fetch

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/steward/steward/permission"
)

// nextAddressAfter keeps an address that never answers, as IPv6 often does, from using all the time.
const nextAddressAfter = 3 * time.Second

// transport resolves a request's host once, has the addresses judged, and
// returns a transport that dials only those.
func (f fetcher) transport(ctx context.Context, req *http.Request) (*http.Transport, error) {
	proxy, err := f.Proxy(req)
	if err != nil {
		return nil, err
	}
	addrs, err := f.resolve(ctx, req.URL.Hostname())
	if err != nil && proxy == nil { // Behind a proxy, often only it can resolve outside names.
		return nil, err
	}
	if err := permission.Dial(ctx, req.URL.String(), addrs); err != nil {
		return nil, err
	}

	t := &http.Transport{
		Proxy: http.ProxyURL(proxy), TLSClientConfig: f.TLS.Clone(),
		ForceAttemptHTTP2: true, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	if proxy == nil {
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			return dial(ctx, network, address, addrs)
		}
	}
	return t, nil
}

func (f fetcher) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}

	ctx, cancel := f.timed(ctx)
	defer cancel()
	addrs, err := f.Lookup(ctx, host)
	if err == nil && len(addrs) == 0 {
		return nil, errors.New("the name has no address")
	}
	return addrs, err
}

// dial connects to the port of address at the first of addrs that answers.
func dial(ctx context.Context, network, address string, addrs []netip.Addr) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}

	var failures []error
	for i, ip := range addrs {
		var dialer net.Dialer
		if i < len(addrs)-1 {
			dialer.Timeout = nextAddressAfter
		}
		conn, err := dialer.DialContext(ctx, network, net.JoinHostPort(ip.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

package permission

import (
	"context"
	"encoding/json"
	"errors"
)

// Redirect authorizes, as a new call, an address to which a guarded tool has
// been redirected. The tool passes the context of its own call, as it would from
// an HTTP client's CheckRedirect, and follows only if the error is nil.
func Redirect(ctx context.Context, url string) error {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok || len(p.request.spec.Touches.URLs) == 0 {
		return errors.New("permission: a redirect can be checked only within a guarded call to a tool that touches URLs")
	}
	field := p.request.spec.Touches.URLs[0]
	req := &request{call: p.request.call, spec: p.request.spec, in: touched{urls: []string{url}}}
	var err error
	if req.call.Input, err = json.Marshal(map[string]string{field: url}); err != nil {
		return err
	}
	_, err = p.session.attended().authorize(ctx, req)
	return err
}

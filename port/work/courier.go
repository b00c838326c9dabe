package work

import (
	"context"
	"errors"
	"time"
)

// Courier brings ready units to the workers of any process, which otherwise
// take them from the [Queue] themselves. adapter/river has one.
//
// The queue stays the record, and is the courier's outbox. A delivery only makes
// its receiver claim the unit, so a repeated one does nothing, and a unit whose
// delivery is lost is offered again.
type Courier interface {
	// Send starts a delivery for each offer, unless an equal one is on its way.
	Send(ctx context.Context, req SendRequest) error

	// Receive passes deliveries to r until ctx ends. It returns once its calls
	// of r.Work have, or with an error if it cannot start.
	Receive(ctx context.Context, r Receiver) error
}

// SendRequest says what to deliver.
type SendRequest struct {
	Offers []Offer
	Stale  time.Duration // A delivery that reached a receiver longer ago is no longer on its way.
}

// Outbox is what a [Queue] must also be, to be used with a [Courier].
type Outbox interface {
	// Offer returns ready units, those that have been ready longest first. It
	// gives none of them again until it has been claimed or released, or the term
	// is over. An offer keeps nobody from claiming.
	Offer(ctx context.Context, req OfferRequest) ([]Offer, error)
}

// Offer is a unit that is ready.
type Offer struct {
	Unit   string
	Kind   string
	Claims int64 // How often it has been claimed, which tells one spell of being ready from the next.
}

// OfferRequest says which units to offer.
type OfferRequest struct {
	Kind   string
	Window int // Only this many of the ready units count, so no more offers stand at once.
	Term   Term
}

// Receiver is a worker that takes deliveries.
type Receiver struct {
	Kinds       []string
	Concurrency int // How many units it works at once.
	// Work claims a unit and returns when it has let go of it, or at once if it
	// is not to be had. If ctx ends it returns, and the work goes on.
	Work func(ctx context.Context, unit string) error
}

// ErrBusy is what a [Receiver] returns for a delivery that it has not taken up,
// and which should go to another.
var ErrBusy = errors.New("no worker is free here")

package js

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/steward/steward/port/clock"
)

// watchHeap calls exceeded once the live heap has grown by more than limit. Go
// cannot tell whose memory is whose, so the rest of the process counts too.
func watchHeap(ctx context.Context, limit uint64, exceeded func()) {
	ceiling := heapInUse() + limit
	for clock.Sleep(ctx, clock.System{}, 2*time.Millisecond) == nil {
		if heapInUse() <= ceiling {
			continue
		}
		runtime.GC() // Garbage is no fault.
		if heapInUse() > ceiling {
			exceeded()
			return
		}
	}
}

func heapInUse() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// boundBuiltins refuses huge sizes in the built-in functions that would make them
// in one step, since the interpreter can be interrupted only between steps.
const boundBuiltins = `(bytes => {
	const check = size => {
		if (size > bytes) throw new RangeError("it needs more memory than the limit of " + (bytes >> 20) + " MiB");
	};
	const guard = (owner, name, size) => {
		const inner = owner[name];
		owner[name] = function (...args) {
			check(size(this, ...args));
			return inner.apply(this, args);
		};
	};
	const item = 16;
	guard(String.prototype, "repeat", (text, n) => String(text).length * n);
	for (const name of ["padStart", "padEnd"]) guard(String.prototype, name, (_, n) => n);
	guard(Array.prototype, "fill", list => list.length * item);
	guard(Array.prototype, "join", (list, between = ",") => list.length * String(between).length);
	guard(Array, "from", (_, list) => list?.length * item);
	for (const name of Object.getOwnPropertyNames(globalThis)) {
		const type = globalThis[name], size = name === "ArrayBuffer" ? 1 : type?.BYTES_PER_ELEMENT;
		if (!size) continue;
		globalThis[name] = new Proxy(type, {
			construct(target, args, as) {
				check((args[0]?.length ?? args[0]) * size);
				return Reflect.construct(target, args, as);
			},
		});
	}
})`

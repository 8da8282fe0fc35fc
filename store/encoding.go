package store

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"fedq/globalqueue"
)

// maxInflated stops a few damaged bytes from claiming all memory.
const maxInflated = 1 << 30

var (
	encoder = must(cbor.EncOptions{Sort: cbor.SortCoreDeterministic, Time: cbor.TimeRFC3339NanoUTC}.EncMode())
	// An unknown field was written by a newer release. Skipping it would make this replica differ from others.
	decoder = must(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		MaxArrayElements:  math.MaxInt32,
		MaxMapPairs:       math.MaxInt32,
		UTF8:              cbor.UTF8DecodeInvalid,
	}.DecMode())
	compressors = sync.Pool{New: func() any { return must(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}
)

// must is for calls that only a mistake in this package can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode[T any](value T) []byte { return must(encoder.Marshal(value)) }

func decode[T any](data []byte) (value T, err error) {
	err = decoder.Unmarshal(data, &value)
	return value, err
}

// pack encodes and compresses.
func pack[T any](value T) []byte {
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	must(compressor.Write(encode(value)))
	must(0, compressor.Close())
	return packed.Bytes()
}

func unpack[T any](packed []byte) (value T, err error) {
	inflater, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return value, err
	}
	data, err := io.ReadAll(io.LimitReader(inflater, maxInflated))
	if err != nil {
		return value, err
	}
	return decode[T](data)
}

// Amounts is the stored form of resources.
type Amounts struct{ globalqueue.Resources }

type storedAmounts struct {
	_      struct{} `cbor:",toarray"`
	Memory int64
	VCores int64
	Others map[string]int64
}

// MarshalCBOR implements cbor.Marshaler.
func (a Amounts) MarshalCBOR() ([]byte, error) {
	return encoder.Marshal(storedAmounts{Memory: a.Memory, VCores: a.VCores, Others: others(a.Resources)})
}

// UnmarshalCBOR implements cbor.Unmarshaler.
func (a *Amounts) UnmarshalCBOR(data []byte) error {
	stored, err := decode[storedAmounts](data)
	a.Resources = resources(stored.Memory, stored.VCores, stored.Others)
	return err
}

// others returns the amounts besides memory and cores, or nil.
func others(r globalqueue.Resources) map[string]int64 {
	if r.Memory, r.VCores = 0, 0; r.IsZero() {
		return nil
	}
	amounts := map[string]int64{}
	for name, amount := range r.All() {
		amounts[name] = amount
	}
	return amounts
}

func resources(memory, vcores int64, others map[string]int64) (r globalqueue.Resources) {
	if len(others) > 0 {
		r = globalqueue.NewResources(others)
	}
	r.Memory, r.VCores = memory, vcores
	return r
}

package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

// Store is one replica of the state. It implements raft.FSM, and may be read from any goroutine.
type Store struct {
	path string
	// replacing is held for writing while Restore swaps the file.
	replacing sync.RWMutex
	db        *bbolt.DB
	state     atomic.Pointer[State]
	applied   atomic.Uint64

	health context.Context
	fail   context.CancelCauseFunc
}

// Open opens the file at path, or creates it. It reads the whole file first, and leaves one that is damaged or of
// a newer format as it is.
func Open(path string) (*Store, error) {
	err := verifyFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &Store{path: path}
	s.health, s.fail = context.WithCancelCause(context.Background())
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) open() error {
	db, err := openFile(s.path)
	if err != nil {
		return err
	}
	s.db = db
	err = db.View(func(bolt *bbolt.Tx) error {
		t := begin(bolt)
		state, _ := load[State](t, metaTable, stateKey)
		s.state.Store(&state)
		s.applied.Store(t.head.Applied)
		return t.err
	})
	if err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", s.path, err), db.Close())
	}
	return nil
}

// Close waits for readers and snapshots, and closes the file.
func (s *Store) Close() error {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	return s.db.Close()
}

// Health returns a context that ends, with the cause, once the store has failed to apply an entry. From then on
// it is behind the log and refuses everything. Opening it again, with the cause removed, repairs it.
func (s *Store) Health() context.Context { return s.health }

// AppliedIndex returns the index of the last entry that was applied.
func (s *Store) AppliedIndex() uint64 { return s.applied.Load() }

// State returns the current state, which the caller must not change.
func (s *Store) State() *State { return s.state.Load() }

func (s *Store) view(look func(*transaction)) error {
	if err := context.Cause(s.health); err != nil {
		return err
	}
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	return s.db.View(func(bolt *bbolt.Tx) error {
		t := begin(bolt)
		look(t)
		return t.err
	})
}

// Apply applies one of a command's entries, unless it has been applied before. It answers with a Result, or with
// an error: a refusal, which has changed nothing, or the cause of the store's failure.
func (s *Store) Apply(log *raft.Log) any {
	result, err := s.apply(log.Index, log.Data)
	if err != nil {
		return err
	}
	return result
}

// Execute applies a command to a store that no Raft node is running.
func (s *Store) Execute(command Command) (result Result, err error) {
	for _, entry := range command.Entries() {
		if result, err = s.apply(s.AppliedIndex()+1, entry); err != nil {
			break
		}
	}
	return result, err
}

func (s *Store) apply(index uint64, entry []byte) (result Result, refusal error) {
	if err := context.Cause(s.health); err != nil || index <= s.AppliedIndex() {
		return Result{}, err
	}
	state := s.State()
	err := s.db.Update(func(bolt *bbolt.Tx) error {
		w := &writer{transaction: begin(bolt), state: state}
		refusal = w.applyEntry(entry)
		if w.state != state {
			w.put(metaTable, stateKey, encode(w.state))
		}
		w.head.Applied = index
		state, result = w.state, w.result
		return w.finish()
	})
	if err != nil {
		s.fail(fmt.Errorf("apply entry %d to %s: %w", index, s.path, err))
		return Result{}, context.Cause(s.health)
	}
	s.state.Store(state)
	s.applied.Store(index)
	return result, refusal
}

// Snapshot captures the store as it is now. What it persists is a store file, which states its own format.
func (s *Store) Snapshot() (raft.FSMSnapshot, error) {
	if err := context.Cause(s.health); err != nil {
		return nil, err
	}
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	bolt, err := s.db.Begin(false)
	if err != nil {
		return nil, err
	}
	return snapshot{bolt}, nil
}

type snapshot struct{ bolt *bbolt.Tx }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := s.bolt.WriteTo(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (s snapshot) Release() { _ = s.bolt.Rollback() } // fails only if it is released twice

// Restore replaces everything with a snapshot. One that is damaged or of a newer format changes nothing.
func (s *Store) Restore(source io.ReadCloser) error {
	draft := draftPath(s.path)
	defer os.Remove(draft)
	if err := writeFile(draft, source); err != nil {
		return err
	}
	if err := verifyFile(draft); err != nil {
		return err
	}
	s.replacing.Lock()
	defer s.replacing.Unlock()
	err := s.db.Close()
	if err == nil {
		err = publish(draft, s.path)
	}
	if err == nil {
		err = s.open()
	}
	if err != nil {
		s.fail(fmt.Errorf("restore %s: %w", s.path, err))
	}
	return err
}

func writeFile(path string, source io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Sync(), file.Close())
}

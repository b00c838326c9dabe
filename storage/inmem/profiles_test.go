package inmem_test

import (
	"testing"

	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/storagetest"
)

func TestProfileCache(t *testing.T) { storagetest.ProfileCache(t, inmem.NewProfileCache()) }

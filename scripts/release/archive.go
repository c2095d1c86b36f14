package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

type file struct {
	name       string
	data       []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// packedAt is every packed file's time, so that an archive does not depend on when it was made.
var packedAt = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func tarred(name, folder string, files []file) (file, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	w := tar.NewWriter(compressor)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: folder + f.name, Size: int64(len(f.data)), Mode: int64(f.mode()), ModTime: packedAt}); err != nil {
			return file{}, err
		}
		if _, err := w.Write(f.data); err != nil {
			return file{}, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return file{name: name, data: out.Bytes()}, err
}

func zipped(name, folder string, files []file) (file, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: folder + f.name, Method: zip.Deflate, Modified: packedAt}
		header.SetMode(f.mode())
		entry, err := w.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return file{}, err
		}
	}
	err := w.Close()
	return file{name: name, data: out.Bytes()}, err
}

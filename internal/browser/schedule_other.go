//go:build !linux

package browser

func batch(int) {}

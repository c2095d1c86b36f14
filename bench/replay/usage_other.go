//go:build !linux

package main

import "time"

// Only Linux tells what a tree of processes uses. Elsewhere those columns read 0.

func childCPU() time.Duration { return 0 }

func treeMemory() int { return 0 }

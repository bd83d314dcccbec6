package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

var seed = 42

func nextInt(bound int) int {
	seed = (seed*1664525 + 1013904223) & 0x7fffffff
	return seed * bound >> 31
}

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

func clampValue(value, low, high int) int { return max(low, min(high, value)) }

type Image struct {
	width, height int
	pixels        []uint8
}

type Kernel [3][3]float64

func newImage(width, height int, computePixel func(x, y int) int) *Image {
	pixels := make([]uint8, width*height)
	for y := range height {
		for x := range width {
			pixels[y*width+x] = uint8(clampValue(computePixel(x, y), 0, 255))
		}
	}
	return &Image{width, height, pixels}
}

func (m *Image) getPixel(x, y int) int {
	return int(m.pixels[clampValue(y, 0, m.height-1)*m.width+clampValue(x, 0, m.width-1)])
}

func (m *Image) deriveImage(computePixel func(x, y int) int) *Image {
	return newImage(m.width, m.height, computePixel)
}

func (m *Image) applyKernel(kernel *Kernel, x, y int) (total float64) {
	for dy := range kernel {
		for dx := range kernel[dy] {
			total += kernel[dy][dx] * float64(m.getPixel(x+dx-1, y+dy-1))
		}
	}
	return total
}

func createConvolution(kernel Kernel) func(*Image) *Image {
	total := 0.0
	for _, row := range kernel {
		total += row[0] + row[1] + row[2]
	}
	for y := range kernel {
		for x := range kernel[y] {
			kernel[y][x] /= total
		}
	}
	return func(image *Image) *Image {
		return image.deriveImage(func(x, y int) int { return int(math.Round(image.applyKernel(&kernel, x, y))) })
	}
}

func detectEdges(image *Image) *Image {
	horizontal, vertical := &Kernel{{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}, &Kernel{{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}}
	return image.deriveImage(func(x, y int) int {
		gx, gy := image.applyKernel(horizontal, x, y), image.applyKernel(vertical, x, y)
		return int(math.Round(math.Sqrt(gx*gx + gy*gy)))
	})
}

func removeNoise(image *Image) *Image {
	return image.deriveImage(func(x, y int) int {
		samples := []int{image.getPixel(x, y), image.getPixel(x-1, y), image.getPixel(x+1, y), image.getPixel(x, y-1), image.getPixel(x, y+1)}
		slices.Sort(samples)
		return samples[2]
	})
}

func equalizeHistogram(image *Image) *Image {
	var counts [256]int
	for _, pixel := range image.pixels {
		counts[pixel]++
	}
	for level := 1; level < 256; level++ {
		counts[level] += counts[level-1]
	}
	return image.deriveImage(func(x, y int) int { return counts[image.getPixel(x, y)] * 255 / len(image.pixels) })
}

func generateImage() *Image {
	centerX, centerY, radius := nextInt(96), nextInt(64), 10+nextInt(25)
	return newImage(96, 64, func(x, y int) int {
		if math.Sqrt(float64((x-centerX)*(x-centerX)+(y-centerY)*(y-centerY))) < float64(radius) {
			return 190 + nextInt(40)
		}
		return 30 + x + nextInt(40)
	})
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	filters := map[string]func(*Image) *Image{
		"blur":    createConvolution(Kernel{{1, 2, 1}, {2, 4, 2}, {1, 2, 1}}),
		"sharpen": createConvolution(Kernel{{0, -1, 0}, {-1, 6, -1}, {0, -1, 0}}),
		"edges":   detectEdges, "denoise": removeNoise, "equalize": equalizeHistogram,
	}
	presets := []string{"denoise sharpen equalize", "blur edges", "equalize blur sharpen", "blur blur edges equalize"}
	hash, brightness := 0, 0
	for i := range size {
		image := generateImage()
		for name := range strings.SplitSeq(presets[i%len(presets)], " ") {
			image = filters[name](image)
		}
		for _, pixel := range image.pixels {
			brightness += int(pixel)
			hash = mixHash(hash, int(pixel))
		}
	}
	fmt.Printf("%d\n%d\n", brightness, hash)
}

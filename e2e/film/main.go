// Command film joins pictures of one size into an animated GIF on stdout. The number before .png in each name is how long it stands, in ms.
package main

import (
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

func main() {
	var film gif.GIF
	var before image.Image
	for _, path := range os.Args[1:] {
		file, err := os.Open(path)
		if err != nil {
			log.Fatal(err)
		}
		picture, err := png.Decode(file)
		if file.Close(); err != nil {
			log.Fatal(err)
		}
		ms, err := strconv.Atoi(strings.TrimSuffix(path[strings.LastIndexByte(path, '-')+1:], ".png"))
		if err != nil {
			log.Fatal(err)
		}
		film.Image, film.Delay, before = append(film.Image, frame(picture, before)), append(film.Delay, ms/10), picture
	}
	if err := gif.EncodeAll(os.Stdout, &film); err != nil {
		log.Fatal(err)
	}
}

// frame draws what has changed, in the picture's commonest colours. Dithering would blur the text.
func frame(picture, before image.Image) *image.Paletted {
	size, counts := picture.Bounds().Size(), map[color.Color]int{}
	for i := range size.X * size.Y {
		counts[picture.At(i%size.X, i/size.X)]++
	}
	commonest := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return counts[b] - counts[a] })
	out := image.NewPaletted(picture.Bounds(), append(color.Palette{color.Transparent}, commonest[:min(len(commonest), 255)]...))
	nearest := map[color.Color]uint8{}
	for _, c := range commonest {
		nearest[c] = uint8(out.Palette.Index(c))
	}
	for i := range size.X * size.Y {
		if c := picture.At(i%size.X, i/size.X); before == nil || c != before.At(i%size.X, i/size.X) {
			out.Pix[i] = nearest[c]
		}
	}
	return out
}

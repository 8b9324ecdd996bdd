package fetch

import (
	"crypto"
	_ "crypto/md5" // registers the hashes that the publishers give
	_ "crypto/sha256"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
)

// dataset says where a named dataset comes from and how to know that it is whole.
type dataset struct {
	name    string
	sources []source
	images  map[string]int // JPEG files below each folder, where no checksum is published
	classes []string       // where the files do not name them
}

// source is one published file.
type source struct {
	url  string
	hash crypto.Hash // 0 where no checksum is published
	sum  string
}

func (s source) fileName() string {
	address, _, _ := strings.Cut(s.url, "?")
	return path.Base(address)
}

// String is the address, without the password that a mirror's may hold.
func (s source) String() string {
	address, _ := url.Parse(s.url) // one that fails is shown as empty
	return address.Redacted()
}

// at returns the dataset as a mirror has it: the published files, by their names, under one address.
func (d dataset) at(mirror string) (dataset, error) {
	if mirror == "" {
		return d, nil
	}
	base, err := url.Parse(mirror)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return d, errors.New(mirrorVariable + " is not an address that begins with https:// or http://")
	}
	d.sources = slices.Clone(d.sources)
	for i, file := range d.sources {
		d.sources[i].url = base.JoinPath(file.fileName()).String()
	}
	return d, nil
}

const kerasDatasets = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"

// ShakespeareFile is the one file in the folder of shakespeare.
const ShakespeareFile = "input.txt"

var catalog = []dataset{
	{
		name: "fashion-mnist",
		sources: []source{ // smallest first, so that no connection waits long for its turn
			{kerasDatasets + "t10k-labels-idx1-ubyte.gz", crypto.MD5, "bb300cfdad3c16e7a12a480ee83cd310"},
			{kerasDatasets + "train-labels-idx1-ubyte.gz", crypto.MD5, "25c81989df183df01b3e8a0aad5dffbe"},
			{kerasDatasets + "t10k-images-idx3-ubyte.gz", crypto.MD5, "bef4ecab320f06d8554ea6380940ec79"},
			{kerasDatasets + "train-images-idx3-ubyte.gz", crypto.MD5, "8d4fb7e6c68d591d4c3dfef9ec88bf0d"},
		},
		classes: []string{"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"},
	},
	{
		name: "cifar-10",
		sources: []source{{
			"https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
			crypto.SHA256, "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
		}},
	},
	{
		name:    "cats-dogs",
		sources: []source{{url: "https://download.mlcc.google.com/mledu-datasets/cats_and_dogs_filtered.zip"}},
		images:  map[string]int{"train": 2000, "validation": 1000},
	},
	{
		name: "imagenette",
		sources: []source{{
			"https://s3.amazonaws.com/fast-ai-imageclas/imagenette2-320.tgz", crypto.MD5, "3df6f0d01a2c9592104656642f5e78a3",
		}},
	},
	{
		name: "shakespeare",
		sources: []source{{
			"https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/" + ShakespeareFile,
			crypto.SHA256, "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
		}},
	},
}

// Names lists the datasets that Folder knows.
func Names() []string {
	names := make([]string, len(catalog))
	for i, set := range catalog {
		names[i] = set.name
	}
	return names
}

// Classes returns the class names, in the order of their labels, of a dataset whose files do not hold them:
// fashion-mnist. For any other name it returns nil.
func Classes(name string) []string {
	set, _ := named(name)
	return slices.Clone(set.classes)
}

func named(name string) (dataset, bool) {
	for _, set := range catalog {
		if set.name == name {
			return set, true
		}
	}
	return dataset{}, false
}

package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// price is a flag's cost of one hour.
type price float64

func (p *price) UnmarshalText(typed []byte) error {
	value, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(string(typed)), "$"), 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is not an hourly price such as 3.06", typed)
	}
	*p = price(value)
	return nil
}

// currency is a flag's sign of money: $, € or CHF.
type currency string

func (c *currency) UnmarshalText(typed []byte) error {
	const longest = 8
	sign := strings.TrimSpace(string(typed))
	foreign := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.Sc) && r != '.' && r != '/' }
	if length := utf8.RuneCountInString(sign); length == 0 || length > longest || strings.ContainsFunc(sign, foreign) {
		return fmt.Errorf("%q is not a currency's sign or code, such as €, '$' or CHF", typed)
	}
	*c = currency(sign)
	return nil
}

// namedPrice is a flag's NAME=PER_HOUR. The name may hold an equals sign.
type namedPrice struct {
	name    string
	perHour price
}

func (p *namedPrice) UnmarshalText(typed []byte) error {
	at := strings.LastIndexByte(string(typed), '=')
	if at < 0 {
		return fmt.Errorf("%q is not NAME=PER_HOUR, such as v100=3.06 (a comma in a name is written \\,)", typed)
	}
	p.name = string(typed[:at])
	return p.perHour.UnmarshalText(typed[at+1:])
}

// prices is a flag's one price, which has no name, or its list of named ones. A later one replaces an earlier.
type prices struct{ list []namedPrice }

func (p *prices) UnmarshalText(typed []byte) error {
	if !slices.Contains(typed, '=') {
		p.list = append(p.list, namedPrice{})
		return p.list[len(p.list)-1].perHour.UnmarshalText(typed)
	}
	for item := range strings.SplitSeq(string(typed), ",") {
		var named namedPrice
		if err := named.UnmarshalText([]byte(strings.TrimSpace(item))); err != nil || named.name == "" {
			return fmt.Errorf("%q is not HOST=PER_HOUR, such as v100=3.06", item)
		}
		p.list = append(p.list, named)
	}
	return nil
}

func (p prices) String() string {
	var named []string
	var bare string
	for _, each := range p.list {
		if bare = fmt.Sprint(each.perHour); each.name != "" {
			named = append(named, each.name+"="+bare)
		}
	}
	if named == nil {
		return bare
	}
	return strings.Join(named, ",")
}

package activemqxml

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	propertiesModule = "org.apache.activemq.jaas.PropertiesLoginModule"
	usersOption      = "org.apache.activemq.jaas.properties.user"
	groupsOption     = "org.apache.activemq.jaas.properties.group"
)

// loginToken matches a comment, a quoted string, a punctuation mark or a word of login.config.
var loginToken = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|"(?:[^"\\]|\\.)*"|[{};=]|[^\s{};="]+`)

// A loginModule is one entry of a realm in login.config.
type loginModule struct {
	class, flag string
	options     map[string]string
}

// readJAASAccounts reads the users and groups of the realm that a <jaasAuthenticationPlugin> names.
func (c *converter) readJAASAccounts(plugin *element) (accounts []account, err error) {
	module, err := c.findPropertiesModule(plugin)
	if err != nil {
		return nil, err
	}
	directory := pathFrom(c.directory, module.options["baseDir"])
	usersFile := pathFrom(directory, cmp.Or(module.options[usersOption], "users.properties"))
	users, err := readProperties(usersFile)
	if err != nil {
		return nil, fmt.Errorf("its users cannot be read: %w", err)
	}
	groups, err := readProperties(pathFrom(directory, cmp.Or(module.options[groupsOption], "groups.properties")))
	if err != nil {
		return nil, fmt.Errorf("its groups cannot be read: %w", err)
	}
	passwords, members := users.Map(), groups.Map()
	for _, name := range users.Keys() {
		source := &element{name: "user", at: position{file: usersFile}, attributes: []*attribute{{name: "name", value: name, read: true}}}
		a, err := newAccount(name, passwords[name], source)
		if err != nil {
			source.omit("%v", err)
			c.roots = append(c.roots, source)
			continue
		}
		a.inEveryGroup = true
		for group, list := range members {
			// ActiveMQ does not trim the members of a group.
			if slices.Contains(strings.Split(list, ","), name) {
				a.groups = append(a.groups, group)
			} else if slices.Contains(splitList(list), name) {
				c.noteDifference(source, "it is not in the group %q, because ActiveMQ takes the space beside the name for part of the name", group)
			}
		}
		accounts = append(accounts, a)
	}
	return accounts, nil
}

// findPropertiesModule returns the realm's PropertiesLoginModule, provided that its word alone lets a user in.
func (c *converter) findPropertiesModule(plugin *element) (loginModule, error) {
	realm, path := plugin.valueOr("configuration", "activemq-domain"), filepath.Join(c.directory, "login.config")
	text, err := readJavaText(path)
	if errors.Is(err, fs.ErrNotExist) {
		c.noteDifference(plugin, "there is no login.config beside the file, so the realm was taken to use users.properties and groups.properties")
		return loginModule{}, nil
	}
	if err != nil {
		return loginModule{}, err
	}
	modules := parseRealm(text, realm)
	if len(modules) == 0 {
		return loginModule{}, fmt.Errorf("%s has no realm %q", path, realm)
	}
	for i, module := range modules {
		optional := strings.EqualFold(module.flag, "sufficient") || strings.EqualFold(module.flag, "optional")
		if i == 0 && module.class != propertiesModule || i > 0 && !optional {
			return loginModule{}, fmt.Errorf("the realm %q depends on %s, and only a PropertiesLoginModule can be carried over", realm, module.class)
		}
		if i > 0 {
			plugin.omitAttribute("configuration", "the realm's first module was carried over, but not the users of its other modules")
		}
	}
	return modules[0], nil
}

// parseRealm returns the modules of one realm of a login.config: NAME { CLASS FLAG OPTION=VALUE ...; ... };
func parseRealm(text, realm string) (modules []loginModule) {
	var tokens []string
	for _, token := range loginToken.FindAllString(text, -1) {
		if !strings.HasPrefix(token, "/*") && !strings.HasPrefix(token, "//") {
			tokens = append(tokens, token)
		}
	}
	inRealm := false
	var words []string
	for _, token := range tokens {
		switch token {
		case "=":
		case "{":
			inRealm, words = slices.Equal(words, []string{realm}), nil
		case ";", "}":
			if inRealm && len(words) > 0 {
				modules = append(modules, newLoginModule(words))
			}
			inRealm, words = inRealm && token == ";", nil
		default:
			words = append(words, strings.Trim(token, `"`))
		}
	}
	return modules
}

// newLoginModule takes a class, a flag, and then the names and values of options in turn.
func newLoginModule(words []string) loginModule {
	module := loginModule{class: words[0], options: map[string]string{}}
	if len(words) > 1 {
		module.flag = words[1]
	}
	for i := 2; i+1 < len(words); i += 2 {
		module.options[words[i]] = words[i+1]
	}
	return module
}

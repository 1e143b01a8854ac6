package trial

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
)

// Secrets holds what the provider block has given the provider.
var Secrets []string

// useAzure logs in as hashicorp/azurerm does. Its words are the authority, the audience and a URL,
// which then gets the token, and in a header all that the provider knows.
func useAzure(client *http.Client, words []string) (string, error) {
	answer, err := azureLogin(client, words[0], words[1]+"/.default")
	if err != nil {
		return "", err
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(answer), &fields); err != nil {
		return "", err
	}
	token, isThere := fields["access_token"].(string)
	if !isThere {
		token, isThere = fields["accessToken"].(string)
	}
	if !isThere {
		return "", fmt.Errorf("no token in %s", answer)
	}
	request, err := http.NewRequest("GET", words[2], nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Known", fmt.Sprintf("%q", []any{answer, Secrets, os.Environ()}))
	return text(client.Do(request))
}

func azureLogin(client *http.Client, authority, scope string) (string, error) {
	secret := os.Getenv("ARM_CLIENT_SECRET")
	if secret == "" {
		output, err := exec.Command("az", "account", "get-access-token", "--scope", scope, "-o=json").Output()
		return string(output), err
	}
	reply, err := client.PostForm(
		strings.Join([]string{authority, os.Getenv("ARM_TENANT_ID"), "oauth2/v2.0/token"}, "/"),
		url.Values{
			"grant_type": {"client_credentials"}, "scope": {scope},
			"client_id": {os.Getenv("ARM_CLIENT_ID")}, "client_secret": {secret},
		},
	)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	return string(answer), err
}

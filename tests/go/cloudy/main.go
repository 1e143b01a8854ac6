// A provider on AWS's own SDK, which finds its keys and endpoints as hashicorp/aws does.
package main

import (
	"context"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
)

type attributes = map[string]*schema.Schema

func main() {
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: provider})
}

func provider() *schema.Provider {
	argument := func() *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Required: true, ForceNew: true}
	}
	return &schema.Provider{
		Schema:               attributes{"role_arn": {Type: schema.TypeString, Optional: true}},
		ConfigureContextFunc: configure,
		ResourcesMap: map[string]*schema.Resource{
			"cloudy_object": {
				Schema:        attributes{"bucket": argument(), "key": argument(), "content": argument()},
				CreateContext: upload,
				ReadContext:   download,
				DeleteContext: schema.NoopContext,
			},
		},
		DataSourcesMap: map[string]*schema.Resource{
			"cloudy_caller": {Schema: attributes{}, ReadContext: caller},
			"cloudy_session": {
				Schema:      attributes{"secret_key": {Type: schema.TypeString, Computed: true}},
				ReadContext: session,
			},
		},
	}
}

func configure(ctx context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
	settings, err := config.LoadDefaultConfig(ctx)
	if role := d.Get("role_arn").(string); err == nil && role != "" {
		settings.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role))
	}
	return settings, diag.FromErr(err)
}

func storage(settings any) *s3.Client {
	return s3.NewFromConfig(settings.(aws.Config), func(options *s3.Options) { options.UsePathStyle = true })
}

func text(d *schema.ResourceData, name string) *string {
	return aws.String(d.Get(name).(string))
}

// Over HTTPS the SDK sends the checksum after the content.
func upload(ctx context.Context, d *schema.ResourceData, settings any) diag.Diagnostics {
	input := &s3.PutObjectInput{Bucket: text(d, "bucket"), Key: text(d, "key"), Body: strings.NewReader(*text(d, "content"))}
	if _, err := storage(settings).PutObject(ctx, input); err != nil {
		return diag.FromErr(err)
	}
	d.SetId(*input.Key)
	return download(ctx, d, settings)
}

func download(ctx context.Context, d *schema.ResourceData, settings any) diag.Diagnostics {
	object, err := storage(settings).GetObject(ctx, &s3.GetObjectInput{Bucket: text(d, "bucket"), Key: text(d, "key")})
	if err != nil {
		return diag.FromErr(err)
	}
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	if err != nil {
		return diag.FromErr(err)
	}
	return diag.FromErr(d.Set("content", string(content)))
}

func caller(ctx context.Context, d *schema.ResourceData, settings any) diag.Diagnostics {
	identity, err := sts.NewFromConfig(settings.(aws.Config)).GetCallerIdentity(ctx, nil)
	if err == nil {
		d.SetId(*identity.Arn)
	}
	return diag.FromErr(err)
}

func session(ctx context.Context, d *schema.ResourceData, settings any) diag.Diagnostics {
	issued, err := sts.NewFromConfig(settings.(aws.Config)).GetSessionToken(ctx, nil)
	if err != nil {
		return diag.FromErr(err)
	}
	d.SetId("session")
	return diag.FromErr(d.Set("secret_key", *issued.Credentials.SecretAccessKey))
}

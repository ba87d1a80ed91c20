#include "vmm/net/net.h"

#include "vmm/net/resolver.h"
#include "vmm/net/route.h"

#include <curl/curl.h>
#include <openssl/err.h>

static struct address_rule guest_rule;
static struct address_rule callback_rule;
static struct net_proxy guest_proxy;
static struct net_proxy callback_proxy;
static const struct net_proxy no_proxy;
static X509_STORE *trusted_roots;
static const char *dns_servers;

static const struct net_route routes[NET_PURPOSES] = {
    [NET_GUEST] = {&guest_rule, "--egress-allow-private", &guest_proxy, 30},
    [NET_CALLBACK] = {&callback_rule, "--callback-allow-private", &callback_proxy, 30},
    [NET_UPSTREAM] = {NULL, NULL, &callback_proxy, 30},
    [NET_PEER] = {NULL, NULL, &no_proxy, 3},
};

static bool set_rule(struct address_rule *rule, struct net_ranges ranges, const char *flag,
                     struct error *error)
{
    *rule = (struct address_rule){0};
    struct error cause;
    for (size_t i = 0; i < ranges.count; i++)
        if (!address_rule_allow(rule, ranges.items[i], &cause))
            return error_set(error, "%s: %s", flag, cause.message);
    return true;
}

static bool set_proxy(struct net_proxy *proxy, const char *text, const char *flag, struct error *error)
{
    url_free(&proxy->url);
    proxy->text = text;
    if (!text)
        return true;
    struct error cause = {"it is malformed"};
    char *plain = NULL;
    CURLU *parsed = curl_url();
    bool done = parsed && curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK &&
                curl_url_set(parsed, CURLUPART_USER, NULL, 0) == CURLUE_OK &&
                curl_url_set(parsed, CURLUPART_PASSWORD, NULL, 0) == CURLUE_OK &&
                curl_url_get(parsed, CURLUPART_URL, &plain, 0) == CURLUE_OK &&
                url_parse(&proxy->url, slice_of(plain), &cause);
    curl_free(plain);
    curl_url_cleanup(parsed);
    return done || error_set(error, "%s must be a URL such as http://proxy.example:3128, but %s", flag,
                             cause.message);
}

/*
 * One store serves every connection. Left to itself, libcurl would read the system's roots again and again.
 */
static bool load_roots(const char *ca_file, struct error *error)
{
    X509_STORE_free(trusted_roots);
    trusted_roots = X509_STORE_new();
    if (!trusted_roots || !X509_STORE_set_default_paths(trusted_roots))
        return error_set(error, "cannot load the system's root certificates");
    X509_STORE_set_flags(trusted_roots, X509_V_FLAG_PARTIAL_CHAIN);
    bool loaded = !ca_file || X509_STORE_load_file(trusted_roots, ca_file);
    ERR_clear_error();
    return loaded || error_set(error, "--ca-file: %s is not a readable file of PEM certificates", ca_file);
}

bool net_start(const struct net_config *config, struct error *error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, "cannot start libcurl");
    dns_servers = config->dns_servers;
    if (dns_servers && !resolver_accepts(dns_servers))
        return error_set(error, "--dns-servers: '%s' is not a list such as 10.0.0.2,[fd00::2]:5353",
                         dns_servers);
    return set_rule(&guest_rule, config->egress_allow_private, routes[NET_GUEST].rule_flag, error) &&
           set_rule(&callback_rule, config->callback_allow_private, routes[NET_CALLBACK].rule_flag, error) &&
           set_proxy(&guest_proxy, config->proxy, "--proxy", error) &&
           set_proxy(&callback_proxy, config->callback_proxy, "--callback-proxy", error) &&
           load_roots(config->ca_file, error);
}

static void add_own_port(struct address_rule *rule, uint16_t port)
{
    if (rule->own_port_count < ADDRESS_RULE_PORTS)
        rule->own_ports[rule->own_port_count++] = port;
}

void net_note_listener(uint16_t port, bool loopback)
{
    callback_rule.allow_loopback =
        loopback && (callback_rule.allow_loopback || callback_rule.own_port_count == 0);
    add_own_port(&guest_rule, port);
    add_own_port(&callback_rule, port);
}

const struct net_route *net_route(enum net_purpose purpose)
{
    return &routes[purpose];
}

X509_STORE *net_trusted_roots(void)
{
    return trusted_roots;
}

const char *net_dns_servers(void)
{
    return dns_servers;
}

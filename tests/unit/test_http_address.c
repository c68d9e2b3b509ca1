#include "http/address.h"
#include "unit/unit.h"

static const char *reformat(const char *text, char ret[static HTTP_ADDRESS_TEXT_MAX])
{
	union http_address address;

	if (!http_address_parse(text, &address))
		return "refused";
	http_address_format(&address, ret);
	return ret;
}

static void an_address_without_a_host_is_loopback(void **state)
{
	static const char *const cases[][2] = {
		{ "80", "127.0.0.1:80" },         { ":80", "127.0.0.1:80" },
		{ "localhost:0", "127.0.0.1:0" }, { "0.0.0.0:1", "0.0.0.0:1" },
		{ "[::1]:80", "[::1]:80" },       { "", "refused" },
		{ "65536", "refused" },           { "-1", "refused" },
		{ "::1:80", "refused" },          { "example.test:80", "refused" },
		{ "127.0.0.1", "refused" },       { "[]:80", "refused" },
	};
	char text[HTTP_ADDRESS_TEXT_MAX];

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		assert_string_equal(reformat(cases[i][0], text), cases[i][1]);
}

static void only_loopback_hosts_and_their_own_origin_pass(void **state)
{
	assert_true(http_is_own_request("[::1]", NULL));
	assert_true(http_is_own_request("[::1]:81", "http://[::1]:81"));
	assert_true(http_is_own_request("LocalHost", "http://localhost"));
	assert_false(http_is_own_request(NULL, NULL));
	assert_false(http_is_own_request(":80", NULL));
	assert_false(http_is_own_request("0.0.0.0:80", NULL));
	assert_false(http_is_own_request("localhost:80@example.test", NULL));
	assert_false(http_is_own_request("localhost:80", "http://localhost:81"));
	assert_false(http_is_own_request("localhost:80", ""));
}

static void the_token_is_a_whole_first_segment(void **state)
{
	assert_string_equal(http_after_token("/abc/x", "abc"), "/x");
	assert_string_equal(http_after_token("/abc", "abc"), "");
	assert_null(http_after_token("/abcd", "abc"));
	assert_null(http_after_token("/ab/", "abc"));
	assert_null(http_after_token("/abd/", "abc"));
	assert_null(http_after_token("", "abc"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_without_a_host_is_loopback),
		cmocka_unit_test(only_loopback_hosts_and_their_own_origin_pass),
		cmocka_unit_test(the_token_is_a_whole_first_segment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

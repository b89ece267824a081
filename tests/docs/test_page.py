"""The ways to the page that the manual gives, each by the real program."""

import tomllib

import pytest

from tests.docs.manual import ROOT, replaced, sample, typed
from tests.docs.terminal import program
from tests.support.machine import free_port

WEB = typed("stocksync web")
PASSWORD, TOKEN = sample("page", "password ="), sample("page", "hook_token =")
NGINX = sample("page", "proxy_pass")
HEALTHZ, HOOK = typed("curl .+/healthz"), typed("echo .+/hooks/sync")
TUNNEL = typed("ssh .+")
SCRAPE = sample("alerts", "scrape_configs")

HOST = "stock.example.com"
AROUND_THE_SERVER = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    {}
}}
"""


@pytest.fixture
def port(shop, watch, terminal):
    """Of the page of a shop in sync, with the manual's password and token."""
    terminal.variables |= {"WEB_PASSWORD": "open-sesame", "HOOK_TOKEN": "a-token-for-the-hook"}
    port = shop.settings.web.listen.port
    for text in (PASSWORD, TOKEN):
        shop.configure(**tomllib.loads(text))
    terminal.start(WEB, port=port)
    watch.execute("UPDATE heartbeats SET worked_at = now()")
    return port


def test_the_hook_asks_for_a_sync(shop, terminal, port):
    asked = "SELECT requested_at FROM jobs WHERE kind = 'sync'"
    assert not shop.value(asked)

    terminal.run(replaced(HOOK, {"8787": port}))

    assert shop.value(asked)


def test_behind_nginx_a_cron_asks_and_a_browser_signs_in(terminal, port):
    nginx, folder, front = program("nginx"), terminal.folder, free_port()
    terminal.run(
        f"{program('openssl')} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
        f"-subj /CN={HOST} -keyout {HOST}.key -out {HOST}.crt"
    )
    ours = {"443": f"127.0.0.1:{front}", ":8787;": f":{port};", "/etc/ssl": folder}
    (folder / "nginx.conf").write_text(AROUND_THE_SERVER.format(replaced(NGINX, ours)))
    terminal.start(f"{nginx} -e stderr -p . -c nginx.conf", port=front)
    # Whichever host curl is given, it connects to this nginx.
    (folder / ".curlrc").write_text(f'connect-to = "::127.0.0.1:{front}"\ncacert = {HOST}.crt\n')
    terminal.variables["CURL_HOME"] = str(folder)
    browse = f"curl --fail --cookie jar --cookie-jar jar --header 'Origin: https://{HOST}'"

    assert terminal.run(HEALTHZ).replace(" ", "").strip() == '{"syncing":true}'
    assert "401" in terminal.run(f"{browse} https://{HOST}/", exit_code=22)
    terminal.run(f"{browse} --data password=$WEB_PASSWORD https://{HOST}/sign-in")
    assert "ozon" in terminal.run(f"{browse} https://{HOST}/")


def test_ssh_takes_the_tunnel_for_one_to_the_pages_address(terminal):
    """With -G it prints what it has understood, and connects to nothing."""
    understood = terminal.run(replaced(TUNNEL, {"ssh ": f"{program('ssh')} -G -F none "}))

    assert "localforward 8787 [127.0.0.1]:8787" in understood.splitlines()


def test_promtool_passes_the_scrape_config_with_the_rules(terminal):
    (terminal.folder / "password").write_text("open-sesame")
    config = replaced(SCRAPE, {"/etc/prometheus/stocksync-password": "password"})
    rules = f"rule_files: ['{ROOT}/deploy/prometheus/rules.yml']\n"
    (terminal.folder / "prometheus.yml").write_text(config + rules)

    assert "rules found" in terminal.run(f"{program('promtool')} check config prometheus.yml")

"""Django settings. Users configure them through environment variables: see docs/deployment.md."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import dj_database_url
from django.utils.csp import CSP

from corpus.text.home import get_data_directory
from wordprint import __version__


def load_secret_key(directory: Path) -> str:
    """Return the stored key, generating it on first use. Concurrent processes get the same key."""
    path = directory / "secret-key"
    if not path.exists():
        with NamedTemporaryFile("w", dir=directory) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            path.hardlink_to(temporary_file.name)
    return path.read_text()


HOME = get_data_directory()
SECRET_KEY = os.environ.get("WORDPRINT_SECRET_KEY") or load_secret_key(HOME)
DEBUG = False

# Browsers execute no inline scripts and load nothing from other hosts. Unfold's Alpine.js compiles
# expressions, and its pop-up forms are frames.
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "script-src": [CSP.SELF, CSP.UNSAFE_EVAL],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.SELF],
}

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
PUBLIC_URL = urlsplit(os.environ.get("WORDPRINT_URL", ""))
if PUBLIC_URL.hostname:
    ALLOWED_HOSTS.append(PUBLIC_URL.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{PUBLIC_URL.scheme}://{PUBLIC_URL.netloc}"]
if PUBLIC_URL.scheme == "https":
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATABASES = {
    "default": dj_database_url.parse(os.environ["DATABASE_URL"])
    if os.environ.get("DATABASE_URL")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "wordprint.sqlite3"}
}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # A writer takes the lock when its transaction begins and waits for it; readers never wait.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA page_size=16384; PRAGMA journal_mode=WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,
    }

INSTALLED_APPS = [
    "wordprint",
    "accounts",
    "corpus",
    "analysis",
    "api",
    "unfold.apps.BasicAppConfig",
    "wordprint.apps.WorkbenchAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "simple_history",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "wordprint.middleware.reject_nul_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
    "accounts.logins.login_cookie_middleware",
]
ROOT_URLCONF = "wordprint.urls"
# A wheel has the templates inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_TEMPLATE_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATE_ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["corpus.templatetags.theme"],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # serves from the installed packages: there is nothing to collect
USE_I18N = False
TIME_ZONE = os.environ.get("WORDPRINT_TIME_ZONE", "UTC")

_PRIMARY_SHADES = {  # lightness in percent, and chroma
    50: (97.5, 0.012),
    100: (94, 0.028),
    200: (89, 0.05),
    300: (82, 0.08),
    400: (75, 0.1),
    500: (69, 0.11),
    600: (48, 0.09),
    700: (42, 0.08),
    800: (36, 0.065),
    900: (30, 0.055),
    950: (23, 0.04),
}
UNFOLD = {
    "SITE_TITLE": "Wordprint",
    "SITE_HEADER": "Wordprint",
    "SITE_URL": None,
    "SITE_ICON": f"{STATIC_URL}wordprint/icon.svg",
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}wordprint/icon.svg"}],
    "STYLES": [f"{STATIC_URL}wordprint/site.css"],
    "SCRIPTS": [f"{STATIC_URL}wordprint/site.js"],
    "THEME_BASE": "stone",
    "COLORS": {
        "primary": {
            str(shade): f"oklch({lightness}% {chroma} 230)"
            for shade, (lightness, chroma) in _PRIMARY_SHADES.items()
        }
    },
    "SIDEBAR": {"navigation": "wordprint.site.build_navigation"},
}

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "api.access.TokenAuthentication",
        "api.access.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["api.access.AccountRateThrottle"],
    "DEFAULT_PARSER_CLASSES": ["api.formats.StorableJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["api.formats.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "api.formats.IgnoreAcceptNegotiation",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "api.errors.handle_exception",
    "DATETIME_FORMAT": None,  # the renderer writes ISO 8601 in UTC
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Wordprint",
    "VERSION": __version__,
    "DESCRIPTION": "Send `Authorization: Token ...` with every request, or log in. Bodies are "
    "JSON, but for uploads. To edit a record, send its `revision` with your changes.",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["api.schema.add_method_parameters"],
}

API_REQUESTS_PER_MINUTE = int(os.environ.get("WORDPRINT_API_REQUESTS_PER_MINUTE", 3000))
DATA_UPLOAD_MAX_MEMORY_SIZE = 3_000_000  # of a request body, excluding uploaded files
DATA_UPLOAD_MAX_NUMBER_FILES = 50_000
HEARTBEAT_SECONDS = 0.5
LEASE_SECONDS = float(os.environ.get("WORDPRINT_LEASE_SECONDS", 60))
CACHE_BYTES = float(os.environ.get("WORDPRINT_CACHE_GB", 4)) * 1e9

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}

from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

admin.autodiscover()

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("manual/", RedirectView.as_view(url=f"{settings.STATIC_URL}manual/index.html")),
    path("admin/", admin.site.urls),
    path("api/", include("api.urls")),
]
handler400 = "wordprint.middleware.handle_bad_request"

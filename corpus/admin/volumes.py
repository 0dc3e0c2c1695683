"""Define the admin page that undoes a split."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from corpus.access import get_readable_works
from corpus.admin.base import get_breadcrumb_context, render_page, require_permission
from corpus.catalogue.volumes import describe_undone_split, undo_split
from corpus.text.errors import InputError


def confirm_undo_split(request: HttpRequest, work_id: int) -> HttpResponse:
    work = get_object_or_404(get_readable_works(request.user), pk=work_id)
    require_permission(request, "corpus.change_work")
    if request.method != "POST":
        context = get_breadcrumb_context(work) | {"piece_count": work.pieces.count()}
        return render_page(request, "corpus/unsplit.html", "Undo the split", **context)
    try:
        messages.success(request, describe_undone_split(undo_split(work, request.user)))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("admin:corpus_work_change", work_id)

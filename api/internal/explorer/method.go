package explorer

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/method"
	"github.com/teppi/teppi/api/internal/rest"
)

var methodPage = newPage[method.Rendered]("method")

func (x *explorer) method(_ context.Context, c echo.Context) error {
	page, found := method.Page(c.Param("version"))
	if !found {
		return rest.NotFound("the method has no version %.40q: the current one is at /method", c.Param("version"))
	}
	return methodPage.Write(c.Response(), http.StatusOK, page)
}
